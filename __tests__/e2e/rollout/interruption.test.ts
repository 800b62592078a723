import { expect, test } from '@jest/globals'
import { until } from '../../support/child.js'
import { describeEachTool, testOnlyOn } from '../../support/with-tools.js'
import {
  TLS_KEY,
  certgate,
  deployDue,
  expectNothingLeft,
  expectOutputs,
  leftovers,
  servedFile,
  startCertgate,
  stateOf,
  tlsCertificate,
} from './roots.js'

const CERTIFICATE = 'tls_self_signed_cert.web'

/** Keeps Terraform busy at one point for as long as the file `pause-NAME` exists. */
function pause(name) {
  return `if [ -e pause-${name} ]; then touch paused; while [ -e pause-${name} ]; do sleep 0.05; done; fi`
}

function provisioner(name, more = '') {
  return `provisioner "local-exec" {\n command = "${pause(name)}"\n ${more}\n }`
}

const ROOT = `
${TLS_KEY}
${tlsCertificate('web', `${provisioner('issue')}\n depends_on = [data.external.planning]`)}
${servedFile('web', CERTIFICATE, `${provisioner('unbind', 'when = destroy')}\n${provisioner('bind')}`)}
data "external" "planning" {
  program = ["sh", "-c", "if [ -e zzzz_certgate_override.tf ]; then ${pause('plan')}; fi; echo {}"]
}
resource "local_file" "unrelated" {
  filename = "unrelated.txt"
  content  = "one"
}
`

// The tools share the points, so that each is stopped both in a plan and in an apply.
const POINTS = {
  terraform: [
    ['issuing', 'issue'],
    ['between issuing and binding', /^plan: to deploy/m],
    ['binding', 'bind'],
  ],
  tofu: [
    ['planning under the hold', 'plan'],
    ['unbinding', 'unbind'],
    ['verifying', /^plan: to verify/m],
  ],
}

async function expectNextRunToFinish(root, old, options = {}) {
  const next = await certgate(root, 'renew', options)
  expectOutputs(next, { status: 0, verdict: 'pass' })
  expect(['renewed', 'nothing-due']).toContain(next.outputs['renewal-outcome'])
  const [certificate, ...deposed] = stateOf(root, 'tls_self_signed_cert', 'web')
  expect(deposed).toEqual([])
  expect(root.read('web.pem')).toContain(certificate.attributes.cert_pem)
  expect(root.read('web.pem')).not.toBe(old)
  expect(await root.pendingChanges()).toEqual({ 'local_file.unrelated': 'delete,create' })
}

describeEachTool('an interrupted renewal', (tool) => {
  async function prepare() {
    const root = await deployDue(tool, ROOT)
    root.edit('main.tf', '"one"', '"two"')
    return { root, old: root.read('web.pem') }
  }

  test.each(POINTS[tool])('leaves no lock or file while %s, and the next run finishes', async (_, point) => {
    const { root, old } = await prepare()
    if (typeof point === 'string') root.write({ [`pause-${point}`]: '' })
    const run = await startCertgate(root, 'renew')
    await (typeof point === 'string' ? until(() => root.exists('paused')) : run.waitFor(point))
    run.child.kill('SIGINT')
    await run.waitFor(/Cancelled/)
    // The runner follows up with this, which must not reach Terraform as a second interrupt.
    run.child.kill('SIGTERM')
    const result = await run.result
    if (typeof point === 'string') root.write({ [`pause-${point}`]: null })
    expectOutputs(result, { status: 1, 'failure-reason': 'cancelled', 'renewal-outcome': 'failed' })
    expectNothingLeft(root, result)
    await expectNextRunToFinish(root, old)
  })

  testOnlyOn('terraform', tool)(
    'that was killed leaves an override and a plan folder, which the next run clears',
    async () => {
      const { root, old } = await prepare()
      root.write({ 'pause-plan': '' })
      const run = await startCertgate(root, 'renew')
      await until(() => root.exists('paused'))
      run.child.kill('SIGKILL')
      root.write({ 'pause-plan': null })
      const killed = await run.result
      expect(leftovers(root, killed)).toEqual(
        expect.arrayContaining(['zzzz_certgate_override.tf', expect.stringContaining('certgate-plans')]),
      )
      await expectNextRunToFinish(root, old, { env: { RUNNER_TEMP: killed.runnerTemp } })
    },
  )
})
