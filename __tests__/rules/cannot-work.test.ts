import { describe, expect, test } from '@jest/globals'
import { keyToPem, makeCa, makeCertificate, makeCsr, type Certificate } from '../support/certificates.js'
import { NOW, judgePlan, judgeScan, judgeText } from '../support/judge.js'
import { UNKNOWN, planText, resource } from '../support/plan-builder.js'
import * as made from '../support/resources.js'

const { HOST, acmImport, acmeCertificate, awsUpload, base64, fullChain, inDays, intermediate, leaf, tlsSecret } = made
const [current, other] = [leaf(60), leaf(80)]
const otherCa = makeCa({ commonName: 'Test Intermediate CA', notBefore: inDays(-100) })

function signed(certificate: Certificate, ca = intermediate) {
  const request = makeCsr({ names: [HOST], key: certificate.key }).pem
  const inputs = { ca_cert_pem: ca.pem, ca_private_key_pem: ca.keyPem, cert_request_pem: request }
  return resource('tls_locally_signed_cert.web', inputs, { cert_pem: certificate.pem })
}

describe('an issuer', () => {
  test('that is sound is quiet', () => {
    expect(judgeScan([signed(current), acmeCertificate(other)]).alarms).toEqual([])
  })

  test.each([
    ['another CA of the same name', { ca_cert_pem: otherCa.pem, ca_private_key_pem: otherCa.keyPem }, 'chain-broken'],
    ["a key that is not its CA's", { ca_private_key_pem: otherCa.keyPem }, 'key-mismatch'],
    ['a request for another key', { cert_request_pem: makeCsr({ names: [HOST] }).pem }, 'key-mismatch'],
  ])('that keeps its certificate and is given %s', (_, changes, rule) => {
    const applied = signed(current).with(changes)
    expect(judgePlan([signed(current).updated(changes)]).alarms).toEqual([`block ${rule}`])
    expect(judgeScan([applied]).alarms).toEqual([`warn ${rule}`])
    expect(judgePlan([applied]).alarms).toEqual([`warn ${rule}`])
    expect(judgePlan([applied.updated(signed(current).spec.values ?? {})]).alarms).toEqual([])
  })

  test.each([
    ['rsa', 'pkcs1'],
    ['rsa', 'pkcs8'],
    ['ecdsa', 'sec1'],
    ['ed25519', 'pkcs8'],
  ] as const)('is checked against its own %s key in %s', (key, form) => {
    const [own, stranger] = [1, 2].map(() => makeCertificate({ key, issuer: intermediate, notAfter: inDays(60) }))
    const withKey = (one: Certificate) => acmeCertificate(own).with({ private_key_pem: keyToPem(one.key, form) })
    expect(judgeScan([withKey(own)]).at('key-mismatch')).toEqual([])
    expect(judgeScan([withKey(stranger)]).at('key-mismatch')).toEqual(['acme_certificate.web'])
  })

  test("is checked against its CA's key by reference, before either exists", () => {
    const ca = resource('tls_self_signed_cert.ca', {}, { cert_pem: '' }).refers({
      private_key_pem: 'tls_private_key.ca.private_key_pem',
    })
    const signedWith = (key: string) =>
      signed(current)
        .refers({ ca_cert_pem: 'tls_self_signed_cert.ca.cert_pem', ca_private_key_pem: `${key}.private_key_pem` })
        .created({ ca_cert_pem: UNKNOWN, ca_private_key_pem: UNKNOWN })
    const alarmsWith = (key: string) =>
      judgePlan([ca.created({ subject: [{ common_name: 'CA' }] }), signedWith(key)]).alarms
    expect(alarmsWith('tls_private_key.ca')).toEqual([])
    expect(alarmsWith('tls_self_signed_cert.ca')).toEqual([])
    expect(alarmsWith('tls_private_key.web')).toEqual(['block key-mismatch'])
  })
})

describe("a leaf with its CA's subject", () => {
  const ca = makeCa({ commonName: HOST, notBefore: inDays(-100) })
  const twin = leaf(60, [HOST], ca)

  test('is found in an issuer, planned or applied, and in a secret that was pasted in', () => {
    const secret = tlsSecret(twin).with({ data: { 'tls.crt': twin.chainPem, 'tls.key': twin.keyPem } })
    expect(judgeScan([signed(twin, ca)]).alarms).toEqual(['warn chain-broken'])
    expect(judgePlan([signed(twin, ca).created()]).alarms).toEqual(['warn chain-broken'])
    expect(judgeScan([secret]).alarms).toEqual(['warn chain-broken'])
  })

  test('is not a self-signed certificate beside its predecessor', () => {
    const old = makeCertificate({ names: [HOST], notAfter: inDays(60) })
    const renewed = makeCertificate({ names: [HOST], notAfter: inDays(80), key: old.key })
    expect(judgeScan([resource('vendor_trust.web', { pem: old.pem + renewed.pem })]).alarms).toEqual([])
  })
})

describe('a certificate beside a key, in a resource that may contain anything', () => {
  test.each([
    ['tls.crt', 'tls.key', ['warn key-mismatch']],
    ['certificate_pem', 'private_key', ['warn key-mismatch']],
    ['client_cert', 'client_key', ['warn key-mismatch']],
    ['server_cert', 'client_key', []],
    ['certificate', 'ssh_private_key', []],
  ])('under %s and %s', (certificate, key, alarms) => {
    const having = (one: Certificate) =>
      resource('vendor_app.web', { tls: [{ [certificate]: current.pem, [key]: one.keyPem }] })
    expect(judgePlan([having(other).created()]).alarms).toEqual(alarms)
    expect(judgeScan([having(other)]).alarms).toEqual(alarms)
    expect(judgeScan([having(current)]).alarms).toEqual([])
  })
})

describe('PEM in base64', () => {
  const once = { 'tls.crt': base64(fullChain(current)), 'tls.key': base64(current.keyPem) }
  const twice = { 'tls.crt': base64(once['tls.crt']), 'tls.key': once['tls.key'] }
  const secret = (values: object) => tlsSecret(current).with({ ...values })
  const file = (filename: string, name: string) => resource('local_file.web', { filename, [name]: base64(current.pem) })

  test.each([
    ['data of a TLS secret', secret({ data: once }), ['block chain-broken']],
    ['binary_data of a TLS secret', secret({ data: null, binary_data: once }), []],
    ['binary_data, twice', secret({ data: null, binary_data: twice }), ['block chain-broken']],
    ['tls.crt of an Opaque secret', secret({ type: 'Opaque', data: once }), ['warn chain-broken']],
    ['a variable in an Opaque secret', secret({ type: 'Opaque', data: { CERT_B64: once['tls.crt'] } }), []],
    [
      'an ACM key',
      acmImport(current).with({ ...awsUpload(current), private_key: once['tls.key'] }),
      ['block chain-broken'],
    ],
    ['a PEM file', file('web.pem', 'content'), ['warn chain-broken']],
    ['content_base64 of a PEM file', file('web.pem', 'content_base64'), []],
    ['a file that says so', file('web.pem.b64', 'content'), []],
    [
      'an argument that is named for PEM',
      resource('vendor_app.web', { cert_pem: once['tls.crt'] }),
      ['warn chain-broken'],
    ],
    ['any other argument', resource('vendor_app.web', { certificate: once['tls.crt'] }), []],
  ])('in %s', (_, one, alarms) => {
    expect(judgePlan([one.created()]).alarms).toEqual(alarms)
  })

  test('is found in a secret that was applied, and not held against the plan that repairs it', () => {
    expect(judgeScan([secret({ data: once })]).alarms).toEqual(['warn chain-broken'])
    expect(judgePlan([secret({ data: once }).updated(tlsSecret(current).spec.values ?? {})]).alarms).toEqual([])
  })
})

describe('an ACME certificate from a staging CA', () => {
  const [STAGING, PRODUCTION] = ['acme-staging-v02', 'acme-v02'].map((host) => `https://${host}.api.letsencrypt.org`)
  const from = (ca: string) =>
    acmeCertificate(current)
      .with({ certificate_url: `${ca}/acme/cert/1` })
      .refers({ account_key_pem: 'acme_registration.me.account_key_pem' })

  function alarmsUnder(ca: string, how: string, certificate = from(STAGING)) {
    const account = resource('acme_registration.me', { registration_url: how === 'local' ? `${ca}/acme/acct/1` : null })
    const plan = JSON.parse(planText([account, certificate]))
    const server_url = how === 'literal' ? { constant_value: `${ca}/directory` } : { references: [`${how}.ca`] }
    plan.configuration.provider_config = { acme: { name: 'acme', expressions: { server_url } } }
    plan.variables = { ca: { value: `${ca}/directory` } }
    return judgeText(JSON.stringify(plan), { now: NOW }).alarms
  }

  test.each(['literal', 'var', 'local'])('is reported once a %s names the production one', (how) => {
    expect(alarmsUnder(PRODUCTION, how)).toEqual(['warn staging-certificate'])
    expect(alarmsUnder(STAGING, how)).toEqual([])
    expect(alarmsUnder(PRODUCTION, how, from(PRODUCTION))).toEqual([])
    expect(alarmsUnder(PRODUCTION, how, from(STAGING).created())).toEqual([])
  })
})
