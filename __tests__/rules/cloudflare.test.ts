import { describe, expect, test } from '@jest/globals'
import { makeCsr } from '../support/certificates.js'
import { judgePlan, judgeScan } from '../support/judge.js'
import { resource } from '../support/plan-builder.js'
import { HOST, acmeCertificate, leaf } from '../support/resources.js'

const [current, next] = [leaf(60), leaf(90)]

describe('a Cloudflare origin certificate', () => {
  const request = { csr: makeCsr({ names: [HOST] }).pem, requested_validity: 90 }
  const origin = (days: number) =>
    resource('cloudflare_origin_ca_certificate.web', { ...request, hostnames: [HOST] }, { certificate: leaf(days).pem })
  const lost = origin(80).with({ csr: null, requested_validity: null })

  test('is renewed by an apply on version 4, and never on version 5', () => {
    expect(judgeScan([origin(20).with({ min_days_for_renewal: 30 })]).alarms).toEqual(['warn certificate-due'])
    expect(judgeScan([origin(20)]).alarms).toEqual(['warn certificate-due', 'warn never-renews'])
  })

  test.each([
    ['this refresh', lost.drifted(request)],
    ['an earlier refresh', lost],
  ])('is replaced needlessly, and revoked, for what %s lost', (_, certificate) => {
    const { alarms, finding } = judgePlan([certificate.replaced(request)])
    expect(alarms).toEqual(['block needless-replacement', 'block revoke-while-served'])
    expect(finding('needless-replacement')?.hcl).toContain('ignore_changes = [csr, requested_validity]')
  })

  test('is not replaced needlessly for a new validity', () => {
    expect(judgePlan([origin(80).replaced({ requested_validity: 365 })]).alarms).toEqual(['block revoke-while-served'])
  })
})

describe('a Cloudflare custom certificate', () => {
  const custom = resource('cloudflare_custom_ssl.web', { certificate: current.pem, private_key: current.keyPem })
  const replaced = custom.replaced({ certificate: next.pem, private_key: next.keyPem })

  test('is in use for as long as it exists', () => {
    const { alarms, finding } = judgePlan([replaced])
    expect(alarms).toEqual(['block delete-in-use'])
    expect(finding('delete-in-use')?.fix).toContain('spare custom certificate slot')
  })

  test('is safe when created first', () => {
    expect(judgePlan([replaced.createFirst()]).alarms).toEqual([])
  })

  test('needs no intermediate', () => {
    expect(judgePlan([acmeCertificate(current), custom.created()]).alarms).toEqual([])
  })
})
