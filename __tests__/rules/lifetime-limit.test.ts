import { describe, expect, test } from '@jest/globals'
import { daysFrom, makeCertificate } from '../support/certificates.js'
import { judgeScan } from '../support/judge.js'
import { resource } from '../support/plan-builder.js'
import { HOST, acmImport, acmeCertificate, intermediate, rootCa } from '../support/resources.js'

const RULE = 'lifetime-limit'

function issued(on: string, days: number, isPublic = true) {
  return makeCertificate({ names: [HOST], issuer: intermediate, notBefore: on, notAfter: daysFrom(on, days), isPublic })
}

function venafi(certificate, settings = {}) {
  const chain = intermediate.pem + rootCa.pem
  return resource('venafi_certificate.web', { common_name: HOST, ...settings }, { certificate: certificate.pem, chain })
}

const scan = (on: string, one) => judgeScan([one], { now: Date.parse(on) })

describe('a window that the next certificate is too short for', () => {
  const settings = { expiration_window: 120 * 24 }

  test('warns, and its fix clears it', () => {
    const certificate = issued('2027-02-01', 199)
    const finding = scan('2027-02-02', venafi(certificate, settings)).finding(RULE)
    expect(finding).toMatchObject({ severity: 'warn', hcl: 'expiration_window = 720' })
    expect(finding.message).toContain('on 2027-04-21, gets at most 100 days')
    expect(scan('2027-02-02', venafi(certificate, { expiration_window: 720 })).findings).toEqual([])
  })

  test('is quiet while the next renewal comes before the limit', () => {
    expect(scan('2026-12-02', venafi(issued('2026-12-01', 199), settings)).findings).toEqual([])
  })

  test('is quiet for a private CA', () => {
    expect(scan('2027-02-02', venafi(issued('2027-02-01', 199, false), settings)).findings).toEqual([])
  })

  test.each([
    [45, undefined],
    [46, 'min_days_remaining = 16'],
  ])('ACME counts whole days: %d under a limit of 47', (days, hcl) => {
    const acme = acmeCertificate(issued('2029-03-01', 90)).with({ min_days_remaining: days })
    expect(scan('2029-03-02', acme).finding(RULE)?.hcl).toBe(hcl)
  })
})

describe('a requested lifetime', () => {
  test('over the limit warns, and its fix clears it', () => {
    const certificate = issued('2026-12-01', 180)
    expect(scan('2026-12-02', venafi(certificate, { valid_days: 180 })).finding(RULE)?.hcl).toBe('valid_days = 100')
    expect(scan('2026-12-02', venafi(certificate, { valid_days: 100 })).findings).toEqual([])
  })

  test('that the CA already shortens is quiet', () => {
    expect(scan('2027-04-02', venafi(issued('2027-04-01', 99), { valid_days: 365 })).findings).toEqual([])
  })
})

test('a certificate that a person renews gets a notice, and only when its next renewal is shorter', () => {
  const finding = scan('2026-12-02', acmImport(issued('2026-12-01', 199))).finding(RULE)
  expect(finding.severity).toBe('notice')
  expect(finding.message).toContain('at least 4 renewals a year by hand')
  expect(scan('2026-12-02', acmImport(issued('2026-12-01', 90))).at(RULE)).toEqual([])
})

test.each([
  ['the public policy', 'public', () => acmImport(issued('2026-12-01', 90))],
  ['a chain up to a private root', 'private', () => venafi(issued('2026-12-01', 90, false))],
  ['a lifetime that no public CA gives', 'private', () => acmImport(issued('2026-12-01', 730, false))],
  ['a signature of its own', 'private', () => acmImport(makeCertificate({ notBefore: '2026-12-01', isPublic: true }))],
  ['an unknown CA and no root', 'unknown', () => acmImport(issued('2026-12-01', 90, false))],
])('a certificate with %s is %s', (_, trust, make) => {
  expect(scan('2026-12-02', make()).certificates[0].trust).toBe(trust)
})
