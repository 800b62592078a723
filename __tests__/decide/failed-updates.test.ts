import { beforeAll, describe, expect, test } from '@jest/globals'
import { failedUpdates, withUnsent } from '../../src/decide/failed-updates.js'
import { unfinished } from '../../src/decide/interrupted.js'
import { entryFor } from '../../src/decide/owed.js'
import { changesOf } from '../../src/decide/unrelated-changes.js'
import { readJournal, writeJournal, type Journal } from '../../src/inventory/journal.js'
import { loadHclParser } from '../../src/source/parser.js'
import { UNKNOWN, resource, type Planned } from '../support/plan-builder.js'
import { acmeCertificate, acmeRenewal, leaf } from '../support/resources.js'
import { snapshotWith } from '../support/snapshot.js'

beforeAll(loadHclParser)

const [WEB, STORE] = ['acme_certificate.web', 'x_store.web']
const [old, current] = [leaf(10), leaf(90)]

/** The runs of a renewal whose only consumer has `body`, and is `store` in the state. */
function renewalOf(body: string, store: Planned, changing: string[]) {
  const files = { 'main.tf': `resource "acme_certificate" "web" {}\nresource "x_store" "web" {\n${body}\n}` }
  const unknown = Object.fromEntries(changing.map((name) => [name, UNKNOWN]))
  const first = snapshotWith(files, [acmeRenewal(acmeCertificate(old)), store.updated(unknown)])
  let journal: Journal = [entryFor(first.byAddress.get(WEB), changesOf(first, { renewing: [WEB], journal: [] }), first)]
  const issued = (planned: Planned) => snapshotWith(files, [acmeCertificate(current), planned])
  return {
    applies(planned: Planned, outcome: 'done' | 'failed') {
      const snapshot = issued(planned)
      const done = outcome === 'done' ? [snapshot.plan.byId.get(STORE)] : []
      const failed = failedUpdates(snapshot, new Set(outcome === 'failed' ? [STORE] : []))
      journal = readJournal(writeJournal(withUnsent(journal, snapshot, { done, failed })))
    },
    /** What is left, by this plan. */
    plans(planned: Planned) {
      journal = unfinished(issued(planned), journal)
      return journal.flatMap(({ owed }) => owed).map(({ cause }) => cause)
    },
  }
}

describe('a certificate in an argument', () => {
  const store = resource(STORE, { pem: old.pem }, { id: '1' })
  const [update, saved] = [store.updated({ pem: current.pem }), store.with({ pem: current.pem })]
  const start = () => renewalOf(`pem = ${WEB}.certificate_pem`, store, ['pem'])

  test.each([
    ['done', []],
    ['failed', ['unchanged']],
  ] as const)('whose update is %s, and in the state, leaves %j', (outcome, left) => {
    const renewal = start()
    renewal.applies(update, outcome)
    expect(renewal.plans(saved)).toEqual(left)
  })

  test('is sent again once a refresh shows the old one, and then nothing is left', () => {
    const renewal = start()
    renewal.applies(update, 'failed')
    expect([renewal.plans(saved), renewal.plans(update)]).toEqual([['unchanged'], ['certificate']])
    renewal.applies(update, 'done')
    expect(renewal.plans(saved)).toEqual([])
  })
})

describe('a write-only certificate', () => {
  const pem = `${WEB}.certificate_pem`
  const body = `pem_wo = ${pem}\npem_wo_version = length(${pem})\nlabel = length(${pem})`
  const store = resource(STORE, { pem_wo: null, pem_wo_version: 1, label: 1 }, { id: '1' })

  test('is not sent by an update that leaves its version alone', () => {
    const renewal = renewalOf(body, store, ['pem_wo_version', 'label'])
    renewal.applies(store.updated({ pem_wo_version: 2, label: 2 }), 'failed')
    renewal.applies(store.with({ pem_wo_version: 2 }).updated({ label: 2 }), 'done')
    const saved = store.with({ pem_wo_version: 2, label: 2 })
    expect(renewal.plans(saved)).toEqual(['unchanged'])

    renewal.applies(saved.updated({ pem_wo_version: 3 }), 'done')
    expect(renewal.plans(saved.with({ pem_wo_version: 3 }))).toEqual([])
  })
})

test('an update that sends no certificate, and only timed out, leaves nothing once the plan is quiet', () => {
  const store = resource(STORE, { label: 1 }, { id: '1' })
  const renewal = renewalOf(`label = length(${WEB}.certificate_pem)`, store, ['label'])
  renewal.applies(store.updated({ label: 2 }), 'failed')
  expect(renewal.plans(store.with({ label: 2 }))).toEqual([])
})
