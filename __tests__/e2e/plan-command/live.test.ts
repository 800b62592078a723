import { beforeAll, describe, expect, test } from '@jest/globals'
import { refreshText } from '../../support/plan-builder.js'
import { DANGEROUS } from '../../support/pull-request-plan.js'
import { Repository } from '../../support/repository.js'
import type { Root } from '../../support/root.js'
import { runAction, runCli } from '../../support/run.js'
import { describeWithTools } from '../../support/with-tools.js'

const MAIN = `resource "tls_private_key" "web" { algorithm = "ED25519" }

resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["www.example.com"]
  validity_period_hours = 2160
  early_renewal_hours   = 720
  allowed_uses          = ["server_auth"]
}

module "site" {
  source = "../modules/site"
  pem    = tls_self_signed_cert.web.cert_pem
}
`
const SITE = `variable "pem" {}

# The server reads this.
resource "local_file" "served" {
  filename = "served.pem"
  content  = var.pem
}
`

describeWithTools('`plan` on a real root', () => {
  let root: Root

  beforeAll(async () => {
    root = new Repository({ 'prod/main.tf': MAIN, 'modules/site/file.tf': SITE }).root('prod')
    await root.apply()
  })

  function planWith(from: string, to: string) {
    root.write({ 'main.tf': MAIN }).edit('main.tf', from, to)
    return runAction({ cwd: root.repository.dir, inputs: { command: 'plan', 'working-directory': 'prod' } })
  }

  test('annotates the certificate once, and places each finding in its own file, in a local module too', async () => {
    const { annotations, report } = await planWith('www.example.com', 'api.example.com')
    expect(annotations.map(({ properties }) => properties)).toEqual([
      { title: 'certgate: names-dropped', file: 'prod/main.tf', line: '3' },
    ])
    expect(report.roots[0].findings).toContainEqual(
      expect.objectContaining({ rule: 'unbind-before-issue', location: { file: 'modules/site/file.tf', line: 4 } }),
    )
  })

  test('only warns of the risks of a renewal that `apply` will hold', async () => {
    const { status, report } = await planWith('720', '2160')
    expect(status).toBe(0)
    expect(report.roots[0].findings).toContainEqual(
      expect.objectContaining({ rule: 'unbind-before-issue', severity: 'warn', ofRenewal: true }),
    )
  })

  test('never passes a plan that fails', async () => {
    const { status, outputs } = await planWith('2160', 'var.missing')
    expect([status, outputs.verdict]).toEqual([1, 'error'])
  })
})

describe('`plan` on a given file', () => {
  test.each([
    ['a refresh-only plan', refreshText(DANGEROUS)],
    ['a state', '{"format_version":"1.0"}'],
    ['half a plan', '{"format_version":"1.2","resource_changes":['],
  ])('never passes %s', async (_, text) => {
    const { dir } = new Repository({ 'plan.json': text })
    const { status, report } = await runCli(['plan', '--plan-json', 'plan.json', '--format', 'json'], { cwd: dir })
    expect([status, report.verdict]).toEqual([2, 'error'])
  })
})
