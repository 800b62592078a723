import { expect, test } from '@jest/globals'
import { makeCertificate } from '../../support/certificates.js'
import { until } from '../../support/child.js'
import { startNginx } from '../../support/nginx.js'
import { startCli } from '../../support/run.js'
import { followRunbook } from '../../support/runbook.js'
import { startVault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'
import { PEM, deployEstate, file, output, remoteState, writeEstate } from '../estate/estates.js'
import { TLS_KEY, stateOf, tlsCertificate } from '../rollout/roots.js'
import { SIGNED_BY_VAULT, publicKeyIn, servedKey } from './keys.js'

const HANDED_KEY = 'data.terraform_remote_state.certs.outputs.key'

const edge = ({ folder, reload }) => `${remoteState('certs')}
resource "local_file" "certificate" {
  filename = "${folder.path('tls.crt')}"
  content  = ${PEM}
}
resource "local_sensitive_file" "key" {
  filename = "${folder.path('tls.key')}"
  content  = ${HANDED_KEY}
}
resource "terraform_data" "reload" {
  triggers_replace = [local_file.certificate.id, local_sensitive_file.key.id]
  provisioner "local-exec" { command = "${reload}" }
}
`

/** A real nginx, whose certificate and key come from another root. */
async function deployed(main: string, [pem, key]: string[], { env = {}, more = '' } = {}) {
  const nginx = await startNginx(makeCertificate({ names: ['placeholder.example.com'] }))
  const endpoints = [{ host: '127.0.0.1', port: nginx.port, 'server-name': 'shop.example.com' }]
  const estate = writeEstate(
    { certs: main + output('pem', pem) + output('key', key), edge: edge(nginx) + more },
    { env, settings: { edge: { endpoints } } },
  )
  await estate.certs.apply()
  await estate.edge.apply()
  const leaked = publicKeyIn(nginx.folder.read('tls.key'))
  await until(async () => (await servedKey(nginx)) === leaked)

  /** The key of the pair that is on disk, and that the outputs hand on. */
  function keyOfPair() {
    const { outputs } = JSON.parse(estate.certs.read('terraform.tfstate'))
    expect(publicKeyIn(outputs.pem.value)).toBe(publicKeyIn(outputs.key.value))
    expect(publicKeyIn(nginx.folder.read('tls.crt'))).toBe(publicKeyIn(nginx.folder.read('tls.key')))
    return publicKeyIn(nginx.folder.read('tls.key'))
  }
  async function expectReplaced() {
    expect(keyOfPair()).not.toBe(leaked)
    expect(await servedKey(nginx)).toBe(keyOfPair())
    expect([await estate.certs.pendingChanges(), await estate.edge.pendingChanges()]).toEqual([{}, {}])
  }
  return { ...estate, nginx, leaked, keyOfPair, expectReplaced, cwd: estate.repository.dir }
}

describeWithTools(
  'after a leak',
  () => {
    test('the runbook keeps the old pair while the issuer fails, and then gets a new key served', async () => {
      const vault = await startVault()
      const pair = ['vault_pki_secret_backend_sign.web.certificate', 'tls_private_key.web.private_key_pem']
      const site = await deployed(SIGNED_BY_VAULT + file('release', '"v1"'), pair, { env: vault.env })
      const { certs, nginx, leaked, cwd } = site
      const old = nginx.folder.read('tls.crt')
      const reader = followRunbook('A private key has leaked', { cwd, env: vault.env })

      const state = certs.read('terraform.tfstate')
      const dry = await reader.next()
      expect(dry).toMatchObject({ status: 0, stdout: expect.stringContaining('tls_private_key.web') })
      for (const address of ['local_file.certificate', 'local_sensitive_file.key', 'terraform_data.reload'])
        expect(dry.stdout).toContain(address)
      expect(certs.read('terraform.tfstate')).toBe(state)

      await vault.deleteRole()
      expect(await reader.next()).toMatchObject({ status: 1 })
      const made = stateOf(certs, 'tls_private_key', 'web').find(({ deposed }) => !deposed).attributes.private_key_pem
      expect(publicKeyIn(made)).not.toBe(leaked)
      expect((await site.run('scan')).found('certs', 'rotation-incomplete')).toMatchObject([
        { severity: 'warn', message: expect.stringContaining('Do not run `terraform apply`') },
      ])
      certs.edit('main.tf', '"v1"', '"v2"')
      expect(await site.run('apply')).toMatchObject({ status: 0 })
      expect([certs.read('release.txt'), site.keyOfPair(), await servedKey(nginx)]).toEqual(['v2', leaked, leaked])

      await vault.restoreRole()
      const finished = await reader.next()
      expect(finished).toMatchObject({ status: 0, stdout: expect.stringContaining('NOT revoked') })
      await site.expectReplaced()
      expect(site.keyOfPair()).toBe(publicKeyIn(made))
      const [, path, serial] = /vault write (\S+) serial_number=([\da-f:]+)/.exec(finished.stdout.replace(/\s+/g, ' '))
      await vault.api('POST', path, { serial_number: serial })
      expect([await vault.isRevoked(old), reader.left]).toEqual([true, []])
    })

    test('a run that is killed at one stage after another leaves a pair, and the last one finishes', async () => {
      const pair = ['tls_self_signed_cert.shop.cert_pem', 'tls_private_key.key.private_key_pem']
      const more = tlsCertificate('api').replace('tls_private_key.key.private_key_pem', HANDED_KEY)
      const site = await deployed(TLS_KEY + tlsCertificate('shop'), pair, { more })
      const args = ['renew', '--certificates', 'Shop.Example.com.', '--new-key']
      const made = new Set()
      for (const stage of [/\[certs\] plan: to deploy/, /\[edge\] plan: to deploy/, /\[edge\] plan: to verify/]) {
        // A plain `renew`, as on a schedule, goes on with it.
        const run = startCli(made.size > 0 ? ['renew'] : args, { cwd: site.cwd })
        await run.waitFor(stage)
        await run.kill()
        await until(() => ![site.certs, site.edge].some((root) => root.exists('.terraform.tfstate.lock.info')))
        site.keyOfPair()
        await servedKey(site.nginx)
        made.add(publicKeyIn(stateOf(site.certs, 'tls_private_key', 'key')[0].attributes.private_key_pem))
      }
      expect(made).toContain(publicKeyIn(stateOf(site.edge, 'tls_self_signed_cert', 'api')[0].attributes.cert_pem))
      expect(await startCli(args, { cwd: site.cwd }).result).toMatchObject({ status: 0 })
      await site.expectReplaced()
      expect([...made]).toEqual([site.keyOfPair()])
    })

    test('no run passes while another root keeps a copy of the old key', async () => {
      const copy = `resource "terraform_data" "copy" {\n  input = ${HANDED_KEY}\n  lifecycle { ignore_changes = all }\n}\n`
      const estate = await deployEstate({
        certs: TLS_KEY + tlsCertificate('shop') + output('key', 'tls_private_key.key.private_key_pem'),
        edge: remoteState('certs') + copy,
      })
      for (const inputs of [{ certificates: 'shop.example.com', 'new-key': true }, {}]) {
        const { status, outputs, summary } = await estate.run('renew', { inputs })
        expect([status, outputs['failure-reason']]).toEqual([1, 'not-verified'])
        expect(summary).toContain('terraform_data.copy')
      }
    })

    test('a key that Vault makes is replaced in one command, and the old certificate revoked last', async () => {
      const vault = await startVault()
      const address = 'vault_pki_secret_backend_cert.web'
      const main = `resource "vault_pki_secret_backend_cert" "web" {
        backend     = "pki"
        name        = "web"
        common_name = "*.example.com"
        revoke      = true
      }\n`
      const site = await deployed(main, [`${address}.certificate`, `${address}.private_key`], { env: vault.env })
      const old = site.nginx.folder.read('tls.crt')
      const result = await site.run('renew', { inputs: { certificates: 'shop.example.com', 'new-key': true } })
      expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining('which revoked it') })
      await site.expectReplaced()
      expect([await vault.isRevoked(old), await vault.isRevoked(site.nginx.folder.read('tls.crt'))]).toEqual([
        true,
        false,
      ])
    })
  },
  ['estate'],
)
