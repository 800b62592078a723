import { beforeAll, expect, test } from '@jest/globals'
import { unfinished } from '../../src/decide/interrupted.js'
import { tiedTo } from '../../src/decide/renewal-scope.js'
import { changesOf } from '../../src/decide/unrelated-changes.js'
import { loadHclParser } from '../../src/source/parser.js'
import { makeCa } from '../support/certificates.js'
import { resource } from '../support/plan-builder.js'
import { acmeCertificate, intermediate, leaf } from '../support/resources.js'
import { snapshotWith } from '../support/snapshot.js'

beforeAll(loadHclParser)

const WEB = 'acme_certificate.web'
const [old, current] = [leaf(10), leaf(90)]
const RELOAD = resource('x_step.reload', { release: 'v1' }, { id: '1' })
const MAIN = `
variable "release" {}
resource "acme_certificate" "web" {}
resource "x_file" "web" { content = ${WEB}.certificate_pem }
resource "x_step" "reload" {
  release = var.release
  lifecycle { replace_triggered_by = [${WEB}.certificate_pem] }
}`

function resumed(reload) {
  const file = resource('x_file.web', { content: old.pem }).updated({ content: current.pem })
  const snapshot = snapshotWith({ 'main.tf': MAIN }, [acmeCertificate(current), file, reload])
  const journal = unfinished(snapshot, [])
  const tied = tiedTo(WEB, changesOf(snapshot, { journal }), snapshot).map(({ resource }) => resource.address)
  return { owed: journal.flatMap(({ owed }) => owed), tied }
}

test('without a journal, an older copy shows what is owed, and that a trigger was lost', () => {
  expect(resumed(RELOAD)).toMatchObject({
    owed: [
      { address: 'x_file.web', replace: false },
      { address: 'x_step.reload', replace: true },
    ],
    tied: [],
  })
})

test("a lost trigger does not make the release's change to that resource part of the renewal", () => {
  expect(resumed(RELOAD.replaced({ release: 'v2' })).tied).toEqual(['x_step.reload'])
})

test('an older leaf shows no renewal of its CA, and an older CA does', () => {
  const [CA, LEAF] = ['tls_self_signed_cert.ca', 'tls_locally_signed_cert.web']
  const main = `
resource "tls_self_signed_cert" "ca" {}
resource "tls_locally_signed_cert" "web" { ca_cert_pem = ${CA}.cert_pem }
resource "x_file" "chain" { content = join("", [${LEAF}.cert_pem, ${CA}.cert_pem]) }`
  const unfinishedFrom = (content) => {
    const resources = [
      resource(CA, {}, { cert_pem: intermediate.pem }),
      resource(LEAF, { ca_cert_pem: intermediate.pem }, { cert_pem: current.pem }),
      resource('x_file.chain', { content }).updated({ content: current.pem + intermediate.pem }),
    ]
    return unfinished(snapshotWith({ 'main.tf': main }, resources), []).map(({ address }) => address)
  }
  expect(unfinishedFrom(old.pem + intermediate.pem)).toEqual([LEAF])
  expect(unfinishedFrom(old.pem + makeCa().pem)).toContain(CA)
})
