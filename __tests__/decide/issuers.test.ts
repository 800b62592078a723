import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from '@jest/globals'
import { DAY } from '../../src/base/time.js'
import { objectionTo } from '../../src/decide/hold-check.js'
import { holding, renewalsIn } from '../../src/decide/hold.js'
import { ALL_ABILITIES, forcing, issuing, orderOf } from '../../src/decide/issue-order.js'
import { unreachableBlocks } from '../../src/decide/issuer-errors.js'
import { emptyEntry } from '../../src/decide/owed.js'
import { previewOptions } from '../../src/decide/preview.js'
import { canGoWithoutRefresh, sortRenewals } from '../../src/decide/release.js'
import { canWait, choose } from '../../src/decide/what-to-renew.js'
import { wasIssued } from '../../src/inventory/journal.js'
import { addressesOf } from '../../src/inventory/select.js'
import { takeSnapshot } from '../../src/inventory/snapshot.js'
import { parsePlan } from '../../src/plan/parse.js'
import { NO_POLICY } from '../../src/rules/policy.js'
import { issuerPlan } from '../support/issuer-plans.js'
import { PROJECT_ROOT } from '../support/tools.js'

const VENAFI = 'venafi_certificate.web'
const ACME = 'acme_certificate.web'

function recorded(name: string, { edit = (text: string) => text, daysLater = 0 } = {}) {
  const { text, now } = issuerPlan(name)
  return takeSnapshot(parsePlan(edit(text)), { now: now + daysLater * DAY })
}

function errorsOf(name: string) {
  const text = readFileSync(join(PROJECT_ROOT, '__tests__/fixtures/issuer-plans', `${name}.errors.json`), 'utf8')
  return JSON.parse(text).map(({ diagnostic }) => diagnostic)
}

const toIssue = (snapshot, addresses?: string[]) =>
  choose(snapshot, [], [], {
    named: addresses?.map((address) => ({ address, by: [], action: 'reissue' })),
    policy: NO_POLICY,
    isApproved: () => true,
  }).toIssue

describe('Venafi', () => {
  test('is postponed for a release by ignoring renew_required', () => {
    const full = recorded('venafi-due')
    const { waiting } = sortRenewals(full, { journal: [], broken: [], policy: NO_POLICY })
    expect(holding(waiting).overrides).toEqual([{ block: VENAFI, ignoreChanges: ['renew_required'] }])
    expect(objectionTo(recorded('venafi-held'), full, waiting)).toBeUndefined()
    expect(objectionTo(full, full, waiting)?.why).toContain('all the same')
  })

  test('is issued alone, creating first and retiring nothing', () => {
    const full = recorded('venafi-due')
    const certs = toIssue(full)
    expect(certs.map((cert) => orderOf(cert, full, ALL_ABILITIES))).toEqual(['first'])
    expect(issuing(certs, full, ALL_ABILITIES)).toMatchObject({
      env: { VENAFI_SKIP_RETIREMENT: 'true' },
      overrides: [{ block: VENAFI, createFirst: true }],
    })
  })

  test('is not created first where the provider is told to retire, which would disable the new certificate', () => {
    const edit = (text: string) => text.replace('"zone":', '"skip_retirement":{"constant_value":false},"zone":')
    const full = recorded('venafi-due', { edit })
    const { env, overrides } = issuing(renewalsIn(full), full, ALL_ABILITIES)
    expect([env, overrides]).toEqual([{}, []])
  })

  test('lets a release go without a refresh after a failure, until the certificate is critical', () => {
    const canGo = (daysLater: number) => {
      const full = recorded('venafi-after-failure', { daysLater })
      const down = unreachableBlocks(errorsOf('venafi-after-failure'), full)
      expect(down).toEqual([VENAFI])
      return canGoWithoutRefresh(down, full, recorded('venafi-after-failure-no-refresh'))
    }
    expect([canGo(0), canGo(19)]).toEqual([true, false])
  })

  test('is tried again after a failure, by a replacement that needs no refresh', () => {
    const certs = toIssue(recorded('venafi-after-failure'))
    expect(certs.map(canWait)).toEqual([true])
    const offline = recorded('venafi-after-failure-no-refresh')
    expect(forcing([offline.byAddress.get(VENAFI)], offline, true).replaces).toEqual([VENAFI])
  })

  test('is due by renew_required alone, and counts as issued once that is gone', () => {
    const [cert] = toIssue(recorded('venafi-no-bytes-due'))
    const edit = (text: string) => text.replaceAll('"renew_required":true', '"renew_required":false')
    const renewed = recorded('venafi-no-bytes-due-refresh', { edit }).byAddress.get(VENAFI)
    expect([cert, renewed].map((one) => wasIssued(emptyEntry(cert), one))).toEqual([false, true])
    // With no date, nothing shows that a failure can wait.
    expect(canWait(cert)).toBe(false)
  })
})

describe('ACME', () => {
  test('lets a release go without a refresh while the CA is down', () => {
    const full = recorded('acme-outage')
    const down = unreachableBlocks(errorsOf('acme-outage'), full)
    expect(down).toContain('acme_registration.reg')
    expect(canGoWithoutRefresh(down, full, recorded('acme-outage-no-refresh'))).toBe(true)
  })

  test('does not while its certificate is critical, though only the account failed', () => {
    const full = recorded('acme-outage', { daysLater: 89 })
    const down = unreachableBlocks(errorsOf('acme-outage'), full)
    expect(canGoWithoutRefresh(down, full, recorded('acme-outage-no-refresh'))).toBe(false)
  })

  test('is not blamed where something else fails too', () => {
    const errors = [...errorsOf('acme-outage'), { address: 'local_file.app', summary: 'Invalid value', detail: '' }]
    expect(unreachableBlocks(errors, recorded('acme-outage'))).toEqual([])
  })

  test.each(['due', 'later'])("is renewed inside the CA's window where the time drawn is %s", (draw) => {
    const full = recorded(`acme-suggested-window-drawn-${draw}`)
    expect(forcing(toIssue(full), full)).toMatchObject({
      replaces: [],
      overrides: [{ block: ACME, attributes: { use_renewal_info: false, min_days_remaining: 90 } }],
    })
  })

  test('is rehearsed with a window that is less than validity_days', () => {
    const edit = (text: string) =>
      text
        .replace('"min_days_remaining":{', '"validity_days":{"constant_value":90},"min_days_remaining":{')
        .replaceAll('"validity_days":null', '"validity_days":90')
    const healthy = recorded('acme-healthy-refresh', { edit })
    expect(previewOptions(healthy, { rehearse: true, policy: NO_POLICY, clock: healthy.now })).toMatchObject({
      replaces: [],
      overrides: [{ block: ACME, attributes: { min_days_remaining: 89 } }],
    })
  })

  test('is reissued by name with a window longer than its time left, since replacing it would revoke it', () => {
    const healthy = recorded('acme-outage-no-refresh', { daysLater: 30 })
    expect(addressesOf(toIssue(healthy))).toEqual([])
    const certs = toIssue(healthy, [ACME])
    expect(forcing(certs, healthy)).toMatchObject({
      replaces: [],
      overrides: [{ block: ACME, attributes: { min_days_remaining: 60 } }],
    })
    expect(certs.map((cert) => orderOf(cert, healthy, ALL_ABILITIES))).toEqual(['first'])
  })
})
