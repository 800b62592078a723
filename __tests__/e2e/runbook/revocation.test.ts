import { X509Certificate } from 'node:crypto'
import { expect, test } from '@jest/globals'
import { followRunbook } from '../../support/runbook.js'
import { startVault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, deploy, tlsCertificate, vaultCertificate } from '../rollout/roots.js'
import { TLS, VAULT, servedBy, service } from '../rollout/service.js'
import { publicKeyIn } from './keys.js'

describeWithTools('before a mass revocation', () => {
  test('the runbook replaces what the CA signed, and then a list as it was sent', async () => {
    const vault = await startVault()
    const main = vaultCertificate('web') + service('app', `${VAULT}.certificate`)
    const root = await deploy(
      'tofu',
      main + TLS_KEY + tlsCertificate('web', '', '"own.example.org"') + service('own', `${TLS}.cert_pem`),
      vault,
    )
    const [signed, own] = [servedBy(root), servedBy(root, 'own')]
    root.write({ 'ca.pem': vault.caPem, '.github/certgate.yml': 'roots: [{ path: ., tool: tofu }]' })
    const reader = followRunbook('A CA will revoke your certificates', { cwd: root.dir, env: vault.env })

    expect(await reader.next()).toMatchObject({ status: 0 })
    expect([servedBy(root) === signed, servedBy(root, 'own')]).toEqual([false, own])

    root.write({ 'affected.txt': `\ufeff${new X509Certificate(own).fingerprint}\r\n\r\n` })
    expect(await reader.next()).toMatchObject({ status: 0, stdout: expect.stringContaining('was kept') })
    expect(servedBy(root, 'own')).not.toBe(own)
    expect([publicKeyIn(servedBy(root, 'own')), reader.left]).toEqual([publicKeyIn(own), []])
  })
})
