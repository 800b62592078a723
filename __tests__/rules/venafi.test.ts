import { describe, expect, test } from '@jest/globals'
import { judgePlan, judgeScan } from '../support/judge.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import { HOST, intermediate, leaf } from '../support/resources.js'

const old = leaf(5)
const venafi = (certificate = old) =>
  resource(
    'venafi_certificate.web',
    { common_name: HOST, expiration_window: 168 },
    { certificate: certificate.pem, chain: intermediate.pem },
  )
const renewed = venafi().with({ renew_required: true }).replaced({ renew_required: false })
const binding = resource('bigip_ssl_certificate.web', { content: old.pem }).refers({
  content: 'venafi_certificate.web.certificate',
})
const rebound = binding.replaced({ content: UNKNOWN })
const UNBOUND = ['block unbind-before-issue', 'warn certificate-due']

describe('a Venafi certificate that falls due during a release', () => {
  test('is unlinked before the issuer has answered', () => {
    const { alarms, finding } = judgePlan([renewed, rebound])
    expect(alarms).toEqual(UNBOUND)
    expect(finding('unbind-before-issue')).toMatchObject({
      names: [HOST],
      message: expect.stringContaining('5 days left'),
      chain: ['venafi_certificate.web', 'bigip_ssl_certificate.web'],
      order: [
        'destroy `bigip_ssl_certificate.web`',
        'issue `venafi_certificate.web`, which can fail',
        'create `bigip_ssl_certificate.web`',
      ],
    })
  })

  test('is no safer with create_before_destroy on the certificate alone', () => {
    expect(judgePlan([renewed.createFirst(), rebound]).alarms).toEqual(UNBOUND)
  })

  test('is seen even where the binding keeps only a hash', () => {
    expect(judgePlan([renewed, rebound.with({ content: 'ab'.repeat(20) })]).alarms).toEqual(UNBOUND)
  })

  test('is only due where the binding updates in place, or is created first', () => {
    expect(judgePlan([renewed, binding.updated({ content: UNKNOWN })]).alarms).toEqual(['warn certificate-due'])
    expect(judgePlan([renewed.createFirst(), rebound.createFirst()]).alarms).toEqual(['warn certificate-due'])
  })

  test('is due, not lost, when a provider up to 0.20 drops it from the state', () => {
    const versions = { venafi: '0.20.0' }
    expect(judgeScan([venafi().vanished(), binding], { versions }).alarms).toEqual(['warn certificate-due'])
    expect(judgePlan([venafi().vanished(), rebound], { versions }).alarms).toEqual(UNBOUND)
  })
})

describe('a Venafi certificate that certgate issues first', () => {
  test('leaves only the short gap of its binding', () => {
    const issuedFirst = new Set(['venafi_certificate.web'])
    expect(judgePlan([renewed, rebound], { issuedFirst }).alarms).toEqual(['warn binding-gap', 'warn certificate-due'])
  })

  test('does not excuse a binding that also waits for another issuer', () => {
    const both = rebound.refers({
      content: ['venafi_certificate.web.certificate', 'venafi_certificate.api.certificate'],
    })
    const api = venafi(leaf(5, ['api.example.com']))
      .named('api')
      .replaced({ common_name: 'api.example.com' }, [])
    const { finding } = judgePlan([renewed, api, both], { issuedFirst: new Set(['venafi_certificate.web']) })
    expect(finding('unbind-before-issue')?.order?.[1]).toContain('venafi_certificate.api')
  })
})

describe('a Venafi window', () => {
  test('must be shorter than the lifetime that was really issued', () => {
    const withWindow = (hours: number) => judgeScan([venafi(leaf(89)).with({ expiration_window: hours })]).alarms
    expect(withWindow(2160)).toEqual(['warn certificate-due', 'warn window-unworkable'])
    expect(withWindow(720)).toEqual([])
  })
})
