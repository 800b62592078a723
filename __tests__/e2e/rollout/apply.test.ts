import { beforeAll, beforeEach, expect, test } from '@jest/globals'
import { startChild, until } from '../../support/child.js'
import { runAction } from '../../support/run.js'
import { startVault } from '../../support/vault.js'
import { describeEachTool, testOnlyOn } from '../../support/with-tools.js'
import {
  TLS_KEY,
  certgate,
  deploy,
  editState,
  expectOutputs,
  makeDue,
  servedFile,
  tlsCertificate,
  vaultCertificate,
} from './roots.js'

const UNRELATED = 'resource "local_file" "unrelated" {\n  filename = "unrelated.txt"\n  content = "one"\n}\n'
const TLS_ROOT = TLS_KEY + tlsCertificate('web') + servedFile('web', 'tls_self_signed_cert.web') + UNRELATED

describeEachTool('apply', (tool) => {
  testOnlyOn('terraform', tool)(
    'applies nothing of a blocked plan, whatever fail-on says, until the glass is broken',
    async () => {
      const root = await deploy(tool, TLS_ROOT)
      root.edit('main.tf', '"one"', '"two"')
      root.edit(
        'main.tf',
        'filename = "web.pem"',
        'filename = "web.pem"\n file_permission = "0640"\n lifecycle { create_before_destroy = true }',
      )
      const state = root.read('terraform.tfstate')
      for (const [failOn, status] of [
        ['block', 1],
        ['warn', 1],
        ['never', 0],
      ]) {
        const result = await certgate(root, 'apply', { inputs: { 'fail-on': failOn } })
        expectOutputs(result, { status, verdict: 'block', 'failure-reason': 'blocked' })
        expect(result.rules).toContain('name-collision')
        expect(root.read('terraform.tfstate')).toBe(state)
      }

      const forced = await certgate(root, 'apply', { inputs: { 'break-glass': 'incident 4711' } })
      expect(forced.root.rollout.breakGlass).toBe('incident 4711')
      expect(forced.summary).toContain('incident 4711')
      expect(root.read('unrelated.txt')).toBe('two')
      // The finding was right: the destroy took the new file with it, and the fresh plan notices.
      expect(root.exists('web.pem')).toBe(false)
      expectOutputs(forced, { status: 1, 'failure-reason': 'not-converging' })
    },
  )

  testOnlyOn('tofu', tool)('says what it would do in a dry run, as does renew, and writes nothing', async () => {
    const root = await deploy(tool, TLS_ROOT)
    makeDue(root)
    root.edit('main.tf', '"one"', '"two"')
    const state = root.read('terraform.tfstate')
    expect((await certgate(root, 'apply', { inputs: { 'dry-run': true } })).stdout).toContain(
      'would apply `local_file.unrelated`.',
    )
    expect((await certgate(root, 'renew', { inputs: { 'dry-run': true } })).stdout).toMatch(
      /would be renewed.*local_sensitive_file\.web/,
    )
    expect(root.read('terraform.tfstate')).toBe(state)
  })

  testOnlyOn('terraform', tool)('leaves a tainted certificate to renew, which repairs it', async () => {
    const root = await deploy(tool, TLS_ROOT)
    const served = root.read('web.pem')
    editState(root, (instance, { type }) => type === 'tls_self_signed_cert' && (instance.status = 'tainted'))
    root.edit('main.tf', '"one"', '"two"')
    const applied = await certgate(root, 'apply')
    expectOutputs(applied, { status: 0, verdict: 'warn' })
    expect([root.read('unrelated.txt'), root.read('web.pem')]).toEqual(['two', served])

    expectOutputs(await certgate(root, 'renew'), { status: 0, 'renewal-outcome': 'renewed' })
    expect(await root.pendingChanges()).toEqual({})
  })

  test('waits for the state lock no longer than it is told, and never breaks it', async () => {
    const slow =
      'resource "terraform_data" "slow" {\n provisioner "local-exec" {\n command = "touch started; while [ ! -e stop ]; do sleep 0.1; done"\n }\n}'
    const root = await deploy(tool, TLS_ROOT)
    root.write({ 'slow.tf': slow })
    const other = startChild(root.binary, ['apply', '-auto-approve'], { cwd: root.dir, group: true })
    await until(() => root.exists('started'))
    const result = await runAction({
      cwd: root.dir,
      inputs: { command: 'apply', tool: root.binary, 'lock-timeout': '1s' },
    })
    root.write({ stop: '' })
    expectOutputs(result, { status: 1, verdict: 'error', 'failure-reason': 'state-locked' })
    expect((await other.result).status).toBe(0)
  })
})

describeEachTool('issuance that cannot wait', (tool) => {
  let vault
  beforeAll(async () => (vault = await startVault()))
  beforeEach(() => vault.reset())

  testOnlyOn('terraform', tool)(
    'is not what a certificate needs that a failed renewal took from the state, but is for one that is new',
    async () => {
      const certificate = vaultCertificate('web')
      const root = await deploy(
        tool,
        certificate + servedFile('web', 'vault_pki_secret_backend_cert.web') + UNRELATED,
        vault,
      )
      const served = root.read('web.pem')
      await root.run('state', 'rm', 'vault_pki_secret_backend_cert.web')
      await vault.deleteRole()
      root.edit('main.tf', '"one"', '"two"')
      expectOutputs(await certgate(root, 'apply'), { status: 0, verdict: 'warn' })
      expectOutputs(await certgate(root, 'renew'), { status: 0, 'renewal-outcome': 'deferred' })
      expect([root.read('unrelated.txt'), root.read('web.pem')]).toEqual(['two', served])

      await vault.restoreRole({ ttl: '2160h' })
      root.write({ 'main.tf': root.read('main.tf').replace(/(_cert(?:" "|\.))web/g, '$1successor') })
      const moved = await certgate(root, 'apply')
      expectOutputs(moved, { status: 0 })
      expect(moved.root.rollout.issued).toEqual(['vault_pki_secret_backend_cert.successor'])
    },
  )

  testOnlyOn('tofu', tool)(
    'goes first, so that its failure touches nothing and its success ships everything',
    async () => {
      const root = await deploy(
        tool,
        vaultCertificate('web') + servedFile('web', 'vault_pki_secret_backend_cert.web') + UNRELATED,
        vault,
      )
      const served = root.read('web.pem')
      root.edit('main.tf', 'auto_renew ', 'alt_names = ["www.example.com"]\n auto_renew ')
      root.edit('main.tf', '"one"', '"two"')
      await vault.deleteRole()
      const failed = await certgate(root, 'apply')
      expectOutputs(failed, { status: 1, 'failure-reason': 'issuance-failed' })
      expect(failed.root.rollout.headline[0]).toContain('is still served')
      expect([root.read('unrelated.txt'), root.read('web.pem')]).toEqual(['one', served])

      await vault.restoreRole({ ttl: '2160h' })
      const issued = await vault.issuedCount()
      expectOutputs(await certgate(root, 'apply'), { status: 0 })
      expect(await vault.issuedCount()).toBe(issued + 1)
      expect(root.read('web.pem')).not.toBe(served)
      expect(await root.pendingChanges()).toEqual({})
    },
  )
})
