// Releases before the journal left these states. They are made here with the commands that those releases ran.
import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, certgate, deployDue, expectOutputs, tlsCertificate } from './roots.js'
import { TLS, expectRenewal, issuedTo, releaseOf, servedBy, service } from './service.js'

const ROOT = TLS_KEY + tlsCertificate('web') + service('app', `${TLS}.cert_pem`)

async function applyWithOverride(root, body, ...args) {
  root.write({ 'older_override.tf': `resource "tls_self_signed_cert" "web" {\n  ${body}\n}\n` })
  await root.apply(...args)
  root.write({ 'older_override.tf': null })
}

const issueAlone = (root) => applyWithOverride(root, 'lifecycle { create_before_destroy = true }', `-target=${TLS}`)

describeWithTools('a state without a journal', () => {
  test('in which a renewal was postponed is still due, and is renewed', async () => {
    const root = await deployDue('terraform', ROOT)
    await applyWithOverride(root, 'early_renewal_hours = 0')
    expectOutputs(await certgate(root, 'scan'), { verdict: 'warn', 'renewal-due': 'true' })
    await expectRenewal(root, TLS)
  })

  test('in which the certificate was issued and not deployed is finished with that certificate', async () => {
    const root = await deployDue('terraform', ROOT)
    await issueAlone(root)
    const issued = issuedTo(root, TLS)
    expect((await certgate(root, 'scan')).rules).toContain('not-deployed')
    await expectRenewal(root, TLS)
    expect(servedBy(root)).toBe(issued)
  })

  test('in which deploying failed is finished by the next release', async () => {
    const root = await deployDue('terraform', ROOT)
    await issueAlone(root)
    const issued = issuedTo(root, TLS)
    await expect(root.write({ refuse: '' }).apply()).rejects.toThrow('local-exec')
    root.write({ refuse: null }).edit('main.tf', '"v1"', '"v2"')
    expectOutputs(await certgate(root, 'apply'), { status: 0, verdict: 'pass' })
    expect([releaseOf(root), servedBy(root)]).toEqual(['v2', issued])
    expect(await root.pendingChanges()).toEqual({})
  })
})
