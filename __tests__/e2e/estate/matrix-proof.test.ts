import { expect, test } from '@jest/globals'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { createRoot } from '../../support/repository.js'
import { runAction } from '../../support/run.js'
import { LEAF } from '../pull-request/hcl.js'

const SERVED = `
resource "local_file" "served" {
  for_each = toset(["a", "b"])
  filename = "\${each.key}.pem"
  content  = tls_self_signed_cert.web.cert_pem
}
`

test('a matrix keeps an issue open while a file lacks the certificate, and plans twice only for an issue', async () => {
  const github = await FakeGitHub.start()
  const root = createRoot({ 'main.tf': LEAF + SERVED })
  await root.apply()
  const step = { cwd: root.dir, github }
  async function night() {
    const { matrix } = (await runAction({ ...step, inputs: { command: 'discover' } })).outputs
    const token = github.addToken('job[bot]', { issues: 'none' })
    const inputs = { token, notify: 'none', 'report-file': 'reports/1.json' }
    const { stdout } = await runAction({ ...step, inputs, matrix: JSON.parse(matrix).include[0] })
    await runAction({ ...step, inputs: { command: 'report', matrix, reports: 'reports' } })
    return { issues: github.issues.map(({ state }) => state), secondPlan: stdout.includes('what a renewal would do') }
  }
  expect(await night()).toEqual({ issues: [], secondPlan: false })

  await runAction({ ...step, inputs: { now: new Date(Date.now() + 65 * 86_400_000).toISOString() } })
  await root.apply('-destroy', '-target=local_file.served["b"]')
  expect(await night()).toEqual({ issues: ['open'], secondPlan: true })
  await root.apply()
  expect(await night()).toEqual({ issues: ['closed'], secondPlan: true })
})
