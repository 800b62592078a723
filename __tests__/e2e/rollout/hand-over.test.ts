import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, certgate, deployDue, expectOutputs, tlsCertificate } from './roots.js'
import { TLS, issuedTo, releaseOf, servedBy, service } from './service.js'

const ROOT = TLS_KEY + tlsCertificate('web') + service('app', `${TLS}.cert_pem`)

describeWithTools('a consumer that both the release and the renewal change', () => {
  test('with hold: false, gets both once each command has done what the other asked for', async () => {
    const root = await deployDue('terraform', ROOT)
    const old = servedBy(root)
    const options = { inputs: { hold: false } }
    root.edit('main.tf', '"v1"', '"v2"')

    const planned = await certgate(root, 'plan', options)
    const partial = await certgate(root, 'apply', options)
    expectOutputs(partial, { status: 1, verdict: 'block', 'failure-reason': 'partial-release' })
    expectOutputs(planned, { status: 1, verdict: 'block' })
    expect(partial.root.failure.remedy).toContain('certgate renew --hold false')

    const renewed = await certgate(root, 'renew', options)
    expectOutputs(renewed, { 'renewal-outcome': 'blocked' })
    expect(renewed.root.findings.find(({ rule }) => rule === 'renewal-tied').fix).toContain('certgate apply')
    expect([releaseOf(root), servedBy(root)]).toEqual(['v1', old])

    expectOutputs(await certgate(root, 'apply', options), { status: 0 })
    expect([releaseOf(root), servedBy(root)]).toEqual(['v2', issuedTo(root, TLS)])
    expect(servedBy(root)).not.toBe(old)
    expect(await root.pendingChanges()).toEqual({})
  })
})
