import { beforeAll, expect, test } from '@jest/globals'
import { judgeLive } from '../../support/real-plan.js'
import { createRoot } from '../../support/repository.js'
import type { Root } from '../../support/root.js'
import { describeWithTools } from '../../support/with-tools.js'

const ISSUER = `
variable "host" {}
variable "ca" {}
variable "window" {}
resource "tls_private_key" "this" { algorithm = "ED25519" }
resource "tls_cert_request" "this" {
  private_key_pem = tls_private_key.this.private_key_pem
  dns_names       = var.host
}
resource "tls_locally_signed_cert" "this" {
  cert_request_pem      = tls_cert_request.this.cert_request_pem
  ca_cert_pem           = var.ca.cert_pem
  ca_private_key_pem    = var.ca.private_key_pem
  validity_period_hours = 2160
  early_renewal_hours   = var.window
  allowed_uses          = ["server_auth"]
}
output "pem" { value = tls_locally_signed_cert.this.cert_pem }
`

const MAIN = `
variable "a_names" { default = "a.example.com,old.example.com" }
variable "ca_hours" { default = 87600 }
variable "mode" { default = "0644" }
resource "tls_private_key" "ca" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.ca.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = var.ca_hours
  allowed_uses          = ["cert_signing"]
  subject { common_name = "Test CA" }
}
module "site" {
  source   = "./issuer"
  for_each = { a = split(",", var.a_names), b = ["b.example.com"], c = ["c.example.com"] }
  host     = each.value
  ca       = tls_self_signed_cert.ca
  window   = 720
}
locals { pems = { for name, site in module.site : name => site.pem } }
resource "local_file" "served" {
  for_each        = toset(["a", "b"])
  filename        = "\${each.key}.pem"
  content         = local.pems[each.key]
  file_permission = var.mode
}
resource "terraform_data" "copy" {
  count = 1
  input = module.site["c"].pem
}
`

const leafOf = (site: string) => `module.site["${site}"].tls_locally_signed_cert.this`
const FILE_A = 'local_file.served["a"]'

describeWithTools('a chain through a module, for_each, a local and count', () => {
  let root: Root

  beforeAll(async () => {
    root = createRoot({ 'main.tf': MAIN, 'issuer/main.tf': ISSUER })
    await root.apply()
  })

  async function judgeEdited(main: string) {
    root.write({ 'main.tf': main })
    return judgeLive(root).finally(() => root.write({ 'main.tf': MAIN }))
  }

  test('is linked instance by instance, and quiet', async () => {
    const { findings, certificates } = await judgeLive(root)
    expect(findings).toEqual([])
    const issuers = Object.fromEntries(
      certificates.flatMap(({ address, issuer }) => (issuer ? [[address, issuer]] : [])),
    )
    expect(issuers).toEqual({
      [FILE_A]: leafOf('a'),
      'local_file.served["b"]': leafOf('b'),
      'terraform_data.copy[0]': leafOf('c'),
    })
  })

  test('blames only the binding of the instance that is reissued, and sees the name that its request drops', async () => {
    const { alarms, at, finding } = await judgeLive(root, ['-var=a_names=a.example.com'])
    expect(alarms).toEqual(['block unbind-before-issue', 'warn names-dropped'])
    expect(at('unbind-before-issue')).toEqual([FILE_A])
    expect(finding('unbind-before-issue')?.chain).toEqual([leafOf('a'), FILE_A])
    expect(finding('names-dropped')?.message).toContain('does not cover `old.example.com`')
  })

  test('sees no risk in replacing what exists only in the state', async () => {
    expect((await judgeLive(root, [`-replace=${leafOf('c')}`])).findings).toEqual([])
  })

  test('blocks giving the CA another key, and warns of reissuing it on the same one', async () => {
    const [rekeyed, longer] = [
      await judgeLive(root, ['-replace=tls_private_key.ca']),
      await judgeLive(root, ['-var=ca_hours=90000']),
    ]
    expect([rekeyed.at('trust-root-replaced'), rekeyed.at('ca-reissued')]).toEqual([['tls_self_signed_cert.ca'], []])
    expect([longer.at('trust-root-replaced'), longer.at('ca-reissued')]).toEqual([[], ['tls_self_signed_cert.ca']])
  })

  test('warns of a gap where the certificate is in hand', async () => {
    expect((await judgeLive(root, ['-var=mode=0600'])).alarms).toEqual(['warn binding-gap'])
  })

  test('blocks create_before_destroy on a fixed file name', async () => {
    const edited = MAIN.replace('= var.mode', '= "0600"\n  lifecycle { create_before_destroy = true }')
    expect((await judgeEdited(edited)).alarms).toEqual(['block name-collision'])
  })

  test('warns of a consumer that ignores the new certificate', async () => {
    const edited = MAIN.replace('= var.mode', '= var.mode\n  lifecycle { ignore_changes = [content] }').replace(
      'old.example.com',
      'old.example.com,new.example.com',
    )
    const { alarms, at } = await judgeEdited(edited)
    expect(alarms).toEqual(['warn consumer-lags'])
    expect(at('consumer-lags')).toEqual([FILE_A])
  })

  test('is quiet about a move, and notes what is forgotten', async () => {
    const moved = 'moved {\n from = local_file.served\n to = local_file.renamed\n}'
    const removed = 'removed {\n from = terraform_data.copy\n lifecycle { destroy = false }\n}'
    const edited = MAIN.replace('"served"', '"renamed"').replace(
      /resource "terraform_data"[^]*/,
      `${moved}\n${removed}`,
    )
    expect((await judgeEdited(edited)).findings).toMatchObject([
      { rule: 'no-longer-watched', severity: 'notice', address: 'terraform_data.copy[0]' },
    ])
  })

  test('knows a targeted plan for partial', async () => {
    expect((await judgeLive(root, ['-target=tls_private_key.ca'])).alarms).toEqual(['warn plan-partial'])
  })

  test('sees a file that was never given the new certificate, whether or not the runner has it', async () => {
    await root.apply(`-target=${leafOf('a')}`, `-replace=${leafOf('a')}`)
    for (const missing of ['b.pem', 'a.pem']) {
      root.write({ [missing]: null })
      const { findings } = await judgeLive(root, ['-refresh-only'])
      expect(findings).toMatchObject([{ rule: 'not-deployed', address: FILE_A }])
    }
  })
})
