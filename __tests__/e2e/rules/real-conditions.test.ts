import { beforeAll, expect, test } from '@jest/globals'
import { judgeLive } from '../../support/real-plan.js'
import { createRoot } from '../../support/repository.js'
import type { Root } from '../../support/root.js'
import { describeWithTools } from '../../support/with-tools.js'

const MAIN = `
variable "margin" { default = "24h" }
variable "quota" { default = 1 }
resource "tls_private_key" "web" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["www.example.com"]
  validity_period_hours = 2160
  early_renewal_hours   = 720
  allowed_uses          = ["server_auth"]
  lifecycle {
    postcondition {
      condition     = timecmp(timeadd(plantimestamp(), var.margin), self.validity_end_time) < 0
      error_message = "It ends too soon."
    }
  }
}
check "quota" {
  assert {
    condition     = var.quota < 2
    error_message = "The needless sslmode setting is over quota."
  }
}
`

describeWithTools('conditions', () => {
  let root: Root

  beforeAll(async () => {
    root = createRoot({ 'main.tf': MAIN })
    await root.apply()
  })

  test('that hold are quiet', async () => {
    expect((await judgeLive(root, ['-refresh-only'])).findings).toEqual([])
  })

  test('that fail warn on a certificate, and are a notice elsewhere', async () => {
    const { findings } = await judgeLive(root, ['-refresh-only', '-var=margin=9000h', '-var=quota=2'])
    expect(findings.map(({ rule, severity, address }) => `${severity} ${rule} ${address}`).sort()).toEqual([
      'notice condition-failed check.quota',
      'warn condition-failed tls_self_signed_cert.web',
    ])
  })

  test('that fail a normal plan leave it errored, with expiry still read', async () => {
    const { alarms, certificates } = await judgeLive(root, ['-var=margin=9000h'])
    expect(alarms).toContain('block plan-errored')
    expect(certificates).toMatchObject([{ status: 'valid' }])
  })

  test('that use timestamp() are noted as guarding nothing', async () => {
    root.edit('main.tf', 'plantimestamp()', 'timestamp()')
    expect((await judgeLive(root)).findings).toMatchObject([{ rule: 'condition-unknown', severity: 'notice' }])
  })
})
