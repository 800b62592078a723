import { describe, expect, test } from '@jest/globals'
import { makeJks } from '../support/jks.js'
import { judgePlan, judgeScan } from '../support/judge.js'
import { makePkcs12 } from '../support/pkcs12.js'
import { resource } from '../support/plan-builder.js'
import { acmeCertificate, base64, intermediate, leaf } from '../support/resources.js'

const current = leaf(60)
const locked = base64(makePkcs12(current, { password: 'open sesame', iterations: 1 }))
const UNREADABLE = ['warn certificate-unreadable']

describe.each([
  ['a type that is not listed', (values: object) => resource('vendor_secret.web', { ...values })],
  [
    'an Opaque secret',
    (values: object) => resource('kubernetes_secret_v1.web', { type: 'Opaque', binary_data: values }),
  ],
])('a keystore in %s', (_, secret) => {
  test('is unreadable without its password, in a scan and in the plan that brings it', () => {
    expect(judgeScan([secret({ store: locked })]).alarms).toEqual(UNREADABLE)
    expect(judgePlan([secret({ store: locked }).created()]).alarms).toEqual(UNREADABLE)
    expect(judgeScan([secret({ store: locked, ca: intermediate.pem })]).alarms).toEqual(UNREADABLE)
  })

  test('is no longer reported by the plan that removes it', () => {
    expect(judgePlan([secret({ store: locked }).deleted()]).alarms).toEqual([])
  })

  test.each([
    ['its password beside it', { store: locked, password: 'open sesame' }],
    ['no password', { store: base64(makePkcs12(current, { iterations: 1 })) }],
    ['no key', { store: base64(makePkcs12(current, { iterations: 1, key: null })) }],
    ['the JKS format', { store: base64(makeJks(current)) }],
  ])('is watched with %s', (_, values) => {
    const { alarms, certificates } = judgeScan([secret(values)])
    expect({ alarms, certificates }).toMatchObject({ alarms: [], certificates: [{ fingerprint: current.fingerprint }] })
  })

  test('opens with the password of the resource that made it', () => {
    const issuer = acmeCertificate(current).with({ certificate_p12: locked, certificate_p12_password: 'open sesame' })
    const { alarms, certificates } = judgeScan([issuer, secret({ store: locked })])
    expect(alarms).toEqual([])
    expect(certificates.map(({ fingerprint }) => fingerprint)).toEqual([current.fingerprint, current.fingerprint])
  })
})
