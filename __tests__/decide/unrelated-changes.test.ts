import { beforeAll, expect, test } from '@jest/globals'
import { emptyEntry } from '../../src/decide/owed.js'
import { causeOf } from '../../src/decide/reason.js'
import { NOTHING_OMITTED } from '../../src/decide/targets.js'
import { baselineOf, changesOf } from '../../src/decide/unrelated-changes.js'
import { loadHclParser } from '../../src/source/parser.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import { acmeCertificate, acmeRenewal, leaf } from '../support/resources.js'
import { snapshotWith } from '../support/snapshot.js'

beforeAll(loadHclParser)

const WEB = 'acme_certificate.web'
const OLD = acmeCertificate(leaf(10))
const APP = resource('x_service.app', { digest: 'one' })

/** The cause of the service's change in a plan of `resources`, given what it does in the plan without the renewal. */
function causeGiven(digest: string, without, resources, renewing: string[]) {
  const files = { 'main.tf': `resource "acme_certificate" "web" {}\nresource "x_service" "app" { digest = ${digest} }` }
  const [held, planned] = [snapshotWith(files, [OLD, without]), snapshotWith(files, resources)]
  const baseline = baselineOf(held, NOTHING_OMITTED, planned, { journal: [] })
  const journal = [emptyEntry(held.byAddress.get(WEB))]
  const changes = changesOf(planned, { renewing, journal, baseline })
  return causeOf(changes.find(({ resource }) => resource.address === 'x_service.app'))
}

test.each([
  ['certificate', APP],
  ['both', APP.updated({ digest: 'two' })],
])('the plan without the renewal shows that an unknown digest has the cause %s', (cause, without) => {
  const resources = [acmeRenewal(OLD), APP.updated({ digest: UNKNOWN })]
  expect(causeGiven(`sha1("\${var.release}\${${WEB}.certificate_pem}")`, without, resources, [WEB])).toBe(cause)
})

test.each([
  ['certificate', APP],
  ['release', APP.updated({ digest: 'two' })],
])('after the renewal, the digest of a file that no reference leads to has the cause %s', (cause, without) => {
  const resources = [acmeCertificate(leaf(90)), APP.updated({ digest: 'two' })]
  expect(causeGiven('filesha1("web.pem")', without, resources, [])).toBe(cause)
})
