import { createHash } from 'node:crypto'
import { beforeAll, expect, test } from '@jest/globals'
import { unfinished } from '../../src/decide/interrupted.js'
import { entryFor } from '../../src/decide/owed.js'
import { unseenUsers } from '../../src/decide/unseen-users.js'
import { loadHclParser } from '../../src/source/parser.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import { acmeCertificate, acmeRenewal, base64, leaf } from '../support/resources.js'
import { snapshotWith } from '../support/snapshot.js'

beforeAll(loadHclParser)

const WEB = 'acme_certificate.web'
const PEM = `${WEB}.certificate_pem`
const old = leaf(10)
const USER = resource('x_service.app', {}, { id: 'app' })
const running = (value: string) => `provisioner "local-exec" { command = "load \${${value}}" }`

const filesWith = (body: string, type = 'x_service') => ({
  'main.tf': `
resource "acme_certificate" "web" {}
resource "terraform_data" "encoded" { input = base64encode(${PEM}) }
resource "x_secret" "web" {
  name  = "web"
  value = base64encode(${PEM})
}
ephemeral "x_secret" "web" { name = x_secret.web.name }
ephemeral "x_secret" "other" { name = "other" }
resource "${type}" "app" {
  ${body}
}`,
})

function renewing(files, user = USER) {
  const encoded = base64(old.pem)
  return snapshotWith(files, [
    acmeRenewal(acmeCertificate(old)),
    resource('terraform_data.encoded', { input: encoded }, { output: encoded }).updated({
      input: UNKNOWN,
      output: UNKNOWN,
    }),
    resource('x_secret.web', { name: 'web', value: encoded }, { version: 1 }).updated({
      value: UNKNOWN,
      version: UNKNOWN,
    }),
    user,
  ])
}

const unseenIn = (snapshot) => unseenUsers(snapshot.byAddress.get(WEB), snapshot).map(({ address }) => address)

test.each([
  `pem_wo = ${PEM}`,
  `key_wo = ${WEB}.private_key_pem`,
  `pem_wo = join("", [for one in [${WEB}] : one.certificate_pem])`,
  `all_wo = jsonencode(${WEB})`,
  'pem_wo = x_secret.web.value',
  'pem_wo = ephemeral.x_secret.web.value',
  running(PEM),
  running('terraform_data.encoded.output'),
])('a resource with %s keeps the old certificate', (body) => {
  expect(unseenIn(renewing(filesWith(body)))).toEqual(['x_service.app'])
})

test.each([
  `name_wo = ${WEB}.common_name`,
  `name_wo = join("", [for one in [${WEB}] : one.common_name])`,
  `token_wo = ephemeral.x_secret.other.value\ndepends_on = [${WEB}]`,
  running('x_secret.web.name'),
])('a resource with %s never had it', (body) => {
  expect(unseenIn(renewing(filesWith(body)))).toEqual([])
})

test('a resource that is replaced, or whose write-only version changes, gets the new one', () => {
  const user = USER.with({ pem_wo_version: 1 })
  for (const changed of [user.replaced({}), user.updated({ pem_wo_version: UNKNOWN })])
    expect(unseenIn(renewing(filesWith(`pem_wo = ${PEM}`), changed))).toEqual([])
})

test('a digest that the plan leaves alone keeps the old certificate, unless it is of something else', () => {
  const files = filesWith(`digest = var.on ? sha1(${PEM}) : ""\nlifecycle { ignore_changes = [digest] }`)
  const unseenWith = (digest: string) => unseenIn(renewing(files, USER.with({ digest })))
  expect([createHash('sha1').update(old.pem).digest('hex'), ''].map(unseenWith)).toEqual([['x_service.app'], []])
})

test('updating the input of a terraform_data does not run its provisioner', () => {
  const files = filesWith(`input = ${PEM}\n${running('self.input')}`, 'terraform_data')
  const user = resource('terraform_data.app', { input: old.pem }).updated({ input: UNKNOWN })
  expect(unseenIn(renewing(files, user))).toEqual(['terraform_data.app'])
})

test('a trigger that is added after the renewal, as the finding advises, is set off', () => {
  const before = renewing(filesWith(running(PEM)))
  const journal = [entryFor(before.byAddress.get(WEB), [], before)]
  const owedWith = (body: string) =>
    unfinished(snapshotWith(filesWith(body), [acmeCertificate(leaf(90)), USER]), journal)[0].owed
  expect(owedWith(running(PEM))).toMatchObject([{ address: 'x_service.app', cause: 'unchanged', replace: false }])
  expect(owedWith(`${running(PEM)}\nlifecycle { replace_triggered_by = [${PEM}] }`)).toMatchObject([
    { address: 'x_service.app', cause: 'certificate', replace: true },
  ])
})
