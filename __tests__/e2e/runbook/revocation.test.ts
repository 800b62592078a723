import { expect, test } from '@jest/globals'
import { followRunbook } from '../../support/runbook.js'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, deploy, tlsCertificate } from '../rollout/roots.js'
import { TLS, issuedTo, servedBy, service } from '../rollout/service.js'

describeWithTools('the runbook', () => {
  test('replaces what a CA will revoke', async () => {
    const root = await deploy('terraform', TLS_KEY + tlsCertificate('web') + service('app', `${TLS}.cert_pem`))
    const old = servedBy(root)
    const reader = followRunbook('A CA will revoke your certificates', { cwd: root.dir })
    expect(await reader.next()).toMatchObject({ status: 0 })
    expect(servedBy(root)).not.toBe(old)
    expect(servedBy(root)).toBe(issuedTo(root, TLS))
    expect(reader.left).toEqual([])
  })
})
