import { createHash } from 'node:crypto'
import { beforeAll, describe, expect, test } from '@jest/globals'
import { explainChanges } from '../../src/decide/causes.js'
import { causeOf } from '../../src/decide/reason.js'
import { loadHclParser } from '../../src/source/parser.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import { acmeCertificate, acmeRenewal, base64, leaf } from '../support/resources.js'
import { snapshotWith } from '../support/snapshot.js'

beforeAll(loadHclParser)

const WEB = 'acme_certificate.web'
const PEM = `${WEB}.certificate_pem`
const [old, current] = [leaf(10), leaf(90)]
const sha1 = (text: string) => createHash('sha1').update(text).digest('hex')

const filesWith = (body: string) => ({
  'main.tf': `
variable "release" {}
resource "acme_certificate" "web" {}
resource "x_service" "app" {
  ${body}
}`,
})

function causeIn(snapshot, question) {
  const change = explainChanges(snapshot, question).find(({ resource }) => resource.address === 'x_service.app')
  return change && causeOf(change)
}

describe('in a plan that renews the certificate', () => {
  const causeWith = (body: string, app) =>
    causeIn(snapshotWith(filesWith(body), [acmeRenewal(acmeCertificate(old)), app], { release: 'v2' }), {
      renewing: [WEB],
    })

  test.each([
    ['certificate', PEM, old.pem],
    ['certificate', `sha1(${PEM})`, sha1(old.pem)],
    ['certificate', `base64encode(${PEM})`, base64(old.pem)],
    ['certificate', `"\${var.release} \${${PEM}}"`, `v2 ${old.pem}`],
    ['both', `"\${var.release} \${${PEM}}"`, `v1 ${old.pem}`],
    ['both', `"port 8443 \${${PEM}}"`, `port 443 ${old.pem}`],
    ['unknown', `"port \${${PEM}}"`, `port 443 ${old.pem}`],
    ['unknown', `sha1("\${var.release}\${${PEM}}")`, sha1(`v1${old.pem}`)],
    ['unknown', `templatefile("site.tpl", { pem = ${PEM} })`, old.pem],
    ['recurring', 'timestamp()', '2029-12-01T00:00:00Z'],
  ])('the cause is %s where %s becomes unknown (%#)', (cause, expression, before) => {
    const app = resource('x_service.app', { value: before }).updated({ value: UNKNOWN })
    expect(causeWith(`value = ${expression}`, app)).toBe(cause)
  })

  const app = resource('x_service.app', { pem: old.pem, port: 443 })

  test('a change to another argument of the same resource makes it both', () => {
    expect(causeWith(`pem = ${PEM}\nport = 8443`, app.updated({ pem: UNKNOWN, port: 8443 }))).toBe('both')
  })

  test('a change to a resource that only waits for the certificate belongs to the release', () => {
    const waiting = resource('x_service.app', { port: 443 }).updated({ port: 8443 })
    expect(causeWith(`port = 8443\ndepends_on = [${WEB}]`, waiting)).toBe('release')
  })

  test('a replacement by a trigger belongs to the certificate', () => {
    const step = resource('x_service.app', {}, { id: '1' }).replaced({})
    expect(causeWith(`lifecycle { replace_triggered_by = [${PEM}] }`, step)).toBe('certificate')
  })

  test('a new consumer is not made by the renewal alone', () => {
    expect(causeWith(`pem = ${PEM}`, app.created({ pem: UNKNOWN }))).toBe('both')
  })
})

describe('in a plan after the certificate was issued', () => {
  test.each([
    ['certificate', PEM, old.pem, current.pem],
    ['certificate', `sha1(${PEM})`, sha1(old.pem), sha1(current.pem)],
    ['certificate', `jsonencode([${PEM}])`, JSON.stringify([old.pem]), JSON.stringify([current.pem])],
    ['both', `"\${var.release} \${sha1(${PEM})}"`, `v1 ${sha1(old.pem)}`, `v2 ${sha1(current.pem)}`],
    ['release', `"\${var.release} \${${PEM}}"`, `v1 ${current.pem}`, `v2 ${current.pem}`],
    ['unknown', `sha1("\${var.release}\${${PEM}}")`, sha1(`v1${old.pem}`), sha1(`v2${current.pem}`)],
  ])('the cause is %s where %s has a new value (%#)', (cause, expression, before, after) => {
    const app = resource('x_service.app', { value: before }).updated({ value: after })
    const snapshot = snapshotWith(filesWith(`value = ${expression}`), [acmeCertificate(current), app])
    expect(causeIn(snapshot, { issued: [WEB] })).toBe(cause)
  })

  test.each([
    ['both', `{ pem = ${PEM}, release = "v2" }`],
    ['unknown', `merge({ pem = ${PEM} }, { release = "v2" })`],
  ])('the cause is %s where the map %s has another new value beside it', (cause, expression) => {
    const app = resource('x_service.app', { env: { pem: old.pem, release: 'v1' } })
      .refers({ env: PEM })
      .updated({ env: { pem: current.pem, release: 'v2' } })
    const snapshot = snapshotWith(filesWith(`env = ${expression}`), [acmeCertificate(current), app])
    expect(causeIn(snapshot, { issued: [WEB] })).toBe(cause)
  })
})
