import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, certgate, deploy, expectOutputs, makeDue, tlsCertificate } from './roots.js'
import { TLS, expectRenewal, issuedTo, releaseOf, servedBy, service } from './service.js'

const ROOT = TLS_KEY + tlsCertificate('web') + service('app', `${TLS}.cert_pem`)

describeWithTools('a renewal that makes the plan fail', () => {
  /** Terraform cannot create all of `later` in one apply with the certificate. */
  async function releaseOnOldCertificate(later) {
    const root = await deploy('terraform', ROOT)
    await root.write({ 'later.tf': later }).init()
    await root.apply()
    makeDue(root)
    const old = servedBy(root)
    root.edit('main.tf', '"v1"', '"v2"')
    expect((await root.run('plan')).status).toBe(1)
    expectOutputs(await certgate(root, 'plan'), { status: 0, verdict: 'warn' })
    expectOutputs(await certgate(root, 'apply'), { status: 0, verdict: 'warn' })
    expect([releaseOf(root), servedBy(root)]).toEqual(['v2', old])
    return root
  }

  test('by prevent_destroy on a consumer stops no release, and renew names it and issues nothing', async () => {
    const kept = `
resource "local_file" "kept" {
  filename = "kept.pem"
  content  = ${TLS}.cert_pem
  lifecycle { prevent_destroy = true }
}`
    const root = await releaseOnOldCertificate(kept)
    const old = servedBy(root)

    const refused = await certgate(root, 'renew')
    expectOutputs(refused, { status: 1, 'renewal-outcome': 'failed', 'failure-reason': 'plan-failed' })
    expect(refused.root.failure.message).toMatch(/local_file\.kept.*prevent_destroy/)
    expect([issuedTo(root, TLS), servedBy(root), root.read('kept.pem').trim()]).toEqual([old, old, old])
  })

  test('by a count that becomes unknown stops no release, and is made all the same', async () => {
    const copy = `
resource "local_file" "copy" {
  count    = ${TLS}.cert_pem == "" ? 0 : 1
  filename = "copy.pem"
  content  = ${TLS}.cert_pem
}`
    const root = await releaseOnOldCertificate(copy)
    await expectRenewal(root, TLS)
    expect(root.read('copy.pem').trim()).toBe(servedBy(root))
  })
})
