import { describe, expect, test } from '@jest/globals'
import { judgePlan, judgeScan } from '../support/judge.js'
import { acmeCertificate, acmeRenewal, fullChain, intermediate, leaf, tlsSecret } from '../support/resources.js'

const [current, next] = [leaf(60), leaf(90)]
const data = (certificate: string, key: string) => ({ data: { 'tls.crt': certificate, 'tls.key': key } })
const rotation = data(fullChain(next), next.keyPem)

describe('a Kubernetes TLS secret', () => {
  test.each([
    ['a whole certificate', rotation, []],
    ['no key', data(fullChain(next), ''), ['block key-missing']],
    ['the old key', data(fullChain(next), current.keyPem), ['block key-mismatch']],
    ['its CA before its leaf', data(intermediate.pem + next.pem, next.keyPem), ['block chain-broken']],
  ])('that is given %s', (_, changes, alarms) => {
    expect(judgePlan([tlsSecret(current).updated(changes)]).alarms).toEqual(alarms)
  })

  test('that is immutable leaves a gap, or collides with itself', () => {
    const replaced = tlsSecret(current).with({ immutable: true }).replaced(rotation)
    expect(judgePlan([replaced]).alarms).toEqual(['warn binding-gap'])
    expect(judgePlan([replaced.createFirst()]).alarms).toEqual(['block name-collision'])
  })

  test('with write-only data lags until its revision is raised', () => {
    const renewal = acmeRenewal(acmeCertificate(leaf(20)))
    const secret = tlsSecret(current)
      .with({ data: null, data_wo: null, data_wo_revision: 1 })
      .refers({ data_wo: 'acme_certificate.web.certificate_pem' })
    expect(judgePlan([renewal, secret]).finding('consumer-lags')?.fix).toContain('data_wo_revision')
    expect(judgePlan([renewal, secret.updated({ data_wo_revision: 2 })]).alarms).toEqual(['warn certificate-due'])
  })

  test('that was pasted in is never renewed by an apply', () => {
    expect(judgeScan([tlsSecret(leaf(20))]).alarms).toEqual(['warn certificate-due', 'warn never-renews'])
  })

  test('of another type is left alone while it holds no certificate', () => {
    const opaque = tlsSecret(current).with({ type: 'Opaque', data: { password: 'x' } })
    expect(judgePlan([opaque.replaced({ data: { password: 'y' } })])).toMatchObject({ findings: [], certificates: [] })
  })
})
