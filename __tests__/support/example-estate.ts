// A made-up company's certificates, for the tests of the inventory and for its picture in the README.
import { code } from '../../src/base/text.js'
import type { Report } from '../../src/report/report.js'
import { daysFrom, makeCa, makeCertificate, type Certificate } from './certificates.js'
import { resource } from './plan-builder.js'
import { savedReport, scanned } from './scanned.js'

export const TODAY = Date.parse('2027-01-11T05:23:00Z')

const decade = { notBefore: daysFrom(TODAY, -1200), notAfter: daysFrom(TODAY, 2450) }
const [acmeCa, boughtCa, ownCa] = ['Example ACME CA', 'Example Trust TLS CA', 'Internal Root CA'].map((commonName) =>
  makeCa({ ...decade, commonName }),
)

function leaf(names: string[], issuer: Certificate, lifetime: number, left: number) {
  const dates = { notBefore: daysFrom(TODAY, left - lifetime + 0.5), notAfter: daysFrom(TODAY, left + 0.5) }
  return makeCertificate({ names, issuer, ...dates, isPublic: issuer !== ownCa })
}

const arn = (name: string) => `arn:aws:acm:eu-west-1:123456789012:certificate/${name}`
const listener = (name: string) => resource(`aws_lb_listener.${name}`, { certificate_arn: arn(name) })
const secret = (name: string, one: Certificate) =>
  resource(`kubernetes_secret_v1.${name}`, {
    metadata: [{ name, namespace: 'web' }],
    data: { 'tls.crt': one.pem, 'tls.key': one.keyPem },
  })
const imported = (name: string, one: Certificate) =>
  resource(
    `aws_acm_certificate.${name}`,
    { certificate_body: one.pem, private_key: one.keyPem },
    { arn: arn(name), type: 'IMPORTED' },
  )
const acme = (name: string, one: Certificate, days: number) =>
  resource(`acme_certificate.${name}`, { min_days_remaining: days }, { certificate_pem: one.pem })
const vault = (name: string, one: Certificate, days: number) =>
  resource(
    `vault_pki_secret_backend_cert.${name}`,
    { auto_renew: true, min_seconds_remaining: days * 86_400 },
    { certificate: one.pem },
  )

export function exampleEstate() {
  const legacy = leaf(['legacy.example.com'], boughtCa, 365, 4)
  const shop = leaf(['shop.example.com', 'www.example.com'], acmeCa, 90, 22)
  const ledger = leaf(['ledger.internal'], ownCa, 60, 41)
  const api = leaf(['api.example.com'], acmeCa, 90, 78)
  const pay = leaf(['pay.example.com'], boughtCa, 199, 112)
  const dates = { not_before: daysFrom(TODAY, -47).toISOString(), not_after: daysFrom(TODAY, 151).toISOString() }
  const cdn = resource(
    'aws_acm_certificate.cdn',
    { domain_name: '*.cdn.example.com', validation_method: 'DNS' },
    { arn: arn('cdn'), status: 'ISSUED', ...dates },
  )
  const roots = [
    [
      'prod/certs',
      ['acme/platform'],
      [acme('shop', shop, 30), imported('shop', shop), acme('api', api, 60), imported('api', api), cdn],
    ],
    ['prod/edge', ['acme/platform'], [listener('shop'), listener('api'), listener('cdn')]],
    ['prod/cluster', ['acme/web'], [secret('shop', shop)]],
    [
      'prod/payments',
      ['acme/payments'],
      [imported('pay', pay), listener('pay'), vault('ledger', ledger, 20), secret('ledger', ledger)],
    ],
    ['prod/legacy', [], [imported('legacy', legacy), listener('legacy')]],
    ['pki', ['acme/security'], [resource('vault_pki_secret_backend_root_cert.ca', {}, { certificate: ownCa.pem })]],
  ] as const
  const reports = roots.map(([path, owners, resources]) =>
    scanned(path, [...resources], { now: TODAY, owners: [...owners] }),
  )
  return { report: savedReport(reports, TODAY), shop, legacy, api, pay }
}

/** The same report with `text` in each field that other people fill, and with one more root that could not be read. */
export function withText(report: Report, text: string): Report {
  const roots = report.roots.map((root, at) => ({
    ...root,
    path: `${text}${at}`,
    owners: [text],
    certificates: root.certificates.map((one) => ({
      ...one,
      names: [text, text + text],
      signedBy: text,
      address: text + one.address,
    })),
  }))
  const failure = { reason: 'init-failed', message: `Terraform said ${code(text)}.`, remedy: 'Log in.' } as const
  return {
    ...report,
    roots: [...roots, { path: text, workspace: 'default', verdict: 'error', certificates: [], findings: [], failure }],
  }
}
