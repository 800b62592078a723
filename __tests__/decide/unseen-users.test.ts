import { createHash } from 'node:crypto'
import { beforeAll, describe, expect, test } from '@jest/globals'
import { unfinished } from '../../src/decide/interrupted.js'
import { entryFor } from '../../src/decide/owed.js'
import { changesOf } from '../../src/decide/unrelated-changes.js'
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

test.each([
  ['', ['x_service.app']],
  ['etag = filemd5("web.crt")', []],
])("the `source` of an upload is the certificate's file, beside `%s`", (digest, expected) => {
  const main = `resource "acme_certificate" "web" {}
    resource "local_file" "web" {\n filename = "web.crt"\n content = ${PEM}\n}
    resource "x_service" "app" {\n source = local_file.web.filename\n ${digest}\n}`
  const file = resource('local_file.web', { filename: 'web.crt', content: old.pem }).replaced({ content: UNKNOWN })
  expect(unseenIn(snapshotWith({ 'main.tf': main }, [acmeRenewal(acmeCertificate(old)), file, USER]))).toEqual(expected)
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

describe("a provisioner that comes after the certificate's file", () => {
  const FILE = resource('local_file.web', { filename: 'out/web.crt', content: old.pem }).replaced({ content: UNKNOWN })
  const STEP = resource('terraform_data.app', {}, { id: 'app' })
  const AFTER = 'depends_on = [local_file.web]'
  const command = (text: string) => `provisioner "local-exec" { command = "${text}" }`
  const planWith = (body: string, step = STEP) => {
    const file = `resource "local_file" "web" {\n filename = "out/web.crt"\n content = ${PEM}\n}`
    const hcl = `resource "acme_certificate" "web" {}\n${file}\nresource "terraform_data" "app" {\n${body}\n}`
    return snapshotWith({ 'main.tf': hcl }, [acmeRenewal(acmeCertificate(old)), FILE, step])
  }

  test.each([
    `${AFTER}\n${command('cp -r ${path.module}/out/. /srv')}`,
    `${AFTER}\n${command('cat out/*.crt > /srv/all')}`,
    `${AFTER}\n${command('sh deploy.sh')}`,
    `${AFTER}\n${command('echo reloading && systemctl reload nginx')}`,
    `${AFTER}\n${command('echo $(openssl x509 -in $CRT) > seen')}`,
    `${AFTER}\n${command('mkdir -p /srv; ${var.script}')}`,
    `${AFTER}\nprovisioner "local-exec" { command = var.script }`,
    `${AFTER}\nprovisioner "file" {\n source = "out/"\n destination = "/etc/tls"\n}`,
    `${AFTER}\nprovisioner "remote-exec" { inline = ["reload"] }`,
    `input = local_file.web.filename\n${command('cp ${self.input} /srv/live')}`,
    `triggers_replace = { f = local_file.web.filename }\n${command('cp ${self.triggers_replace.f} /srv/live')}`,
  ])('may have read it with %s', (body) => {
    expect(unseenIn(planWith(body))).toEqual(['terraform_data.app'])
  })

  test.each([
    `${AFTER}\n${command('mkdir -p out && echo ${var.release} $(date) > out/release 2>&1')}`,
    `${AFTER}\n${command('cp out/other.txt /srv/other.txt')}`,
    `${AFTER}\nconnection { host = "web" }`,
    command('sh deploy.sh'),
  ])('has not read it with %s', (body) => {
    expect(unseenIn(planWith(body))).toEqual([])
  })

  test('is not run by the renewal where only the release replaces it', () => {
    const step = STEP.with({ triggers_replace: 'v1' }).replaced({ triggers_replace: 'v2' })
    const planned = planWith(`${AFTER}\ntriggers_replace = "v2"\n${command('sh deploy.sh')}`, step)
    const changes = changesOf(planned, { renewing: [WEB], journal: [] })
    expect(entryFor(planned.byAddress.get(WEB), changes, planned).owed).toMatchObject([
      { address: 'local_file.web' },
      { address: 'terraform_data.app', cause: 'unchanged' },
    ])
  })
})
