import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, certgate, deployDue, expectOutputs, servedFile, tlsCertificate } from './roots.js'
import { TLS, releaseOf, servedBy, service } from './service.js'

const APP = service('app', `${TLS}.cert_pem`, `lifecycle { replace_triggered_by = [${TLS}] }`)
const ROOT = TLS_KEY + tlsCertificate('web') + servedFile('web', TLS) + APP

describeWithTools('plan, with a certificate due', () => {
  async function planAndApply(edit) {
    const root = await deployDue('terraform', ROOT)
    const old = servedBy(root)
    edit(root.edit('main.tf', '"v1"', '"v2"'))
    const state = root.read('terraform.tfstate')
    const planned = await certgate(root, 'plan')
    expect(root.read('terraform.tfstate')).toBe(state)
    return { root, old, planned, applied: await certgate(root, 'apply') }
  }

  test('passes what apply then applies, though a trigger follows the whole certificate', async () => {
    const { root, old, planned, applied } = await planAndApply(() => undefined)
    for (const result of [planned, applied]) expectOutputs(result, { status: 0, verdict: 'warn' })
    expect([releaseOf(root), servedBy(root)]).toEqual(['v2', old])
  })

  test('blocks what apply then refuses', async () => {
    const { root, planned, applied } = await planAndApply((root) =>
      root.edit(
        'main.tf',
        '"web.pem"',
        '"web.pem"\n file_permission = "0640"\n lifecycle { create_before_destroy = true }',
      ),
    )
    for (const result of [planned, applied]) {
      expectOutputs(result, { status: 1, verdict: 'block' })
      expect(result.rules).toContain('name-collision')
    }
    expect([releaseOf(root), root.exists('web.pem')]).toEqual(['v1', true])
  })
})
