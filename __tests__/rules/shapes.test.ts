// A provider that has no file: `nimbus`.
import { describe, expect, test } from '@jest/globals'
import { createHash } from 'node:crypto'
import { daysFrom } from '../support/certificates.js'
import { NOW, judgePlan, judgeScan } from '../support/judge.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import { ACM_ARN, HOST, acmImport, acmeCertificate, acmeRenewal, inDays, leaf } from '../support/resources.js'

const UUID = '6f1c2a9e-77b0-4c1d-9a55-0d3e8b7c4f21'
const sha1 = (text: string) => createHash('sha1').update(text).digest('hex')

const ordered = (days = 60) =>
  resource('nimbus_certificate.web', { name: 'web', domains: [HOST] }, { id: UUID, expires_at: inDays(days) })
const uploaded = (more = {}) =>
  resource(
    'nimbus_certificate.web',
    { name: 'web', certificate: sha1('a'), private_key: sha1('b') },
    { id: UUID, ...more },
  )
const frontend = (values: object = { certificate_id: UUID }) =>
  resource('nimbus_frontend.web', { port: 443, ...values })
const referring = frontend().refers({ certificate_id: 'nimbus_certificate.web.id' })
const reordered = ordered().replaced({ domains: [HOST, 'b.example.com'] })

describe('a certificate that is known by its shape', () => {
  const end = daysFrom(NOW, 10)

  test.each([
    { not_after: end.toISOString() },
    { expires_on: '2030-01-11' },
    { expiration_date: end.toUTCString() },
    { valid_till: 'Jan 11 00:00:00 2030 GMT' },
    { expire_time: '2030-01-11 00:00:00' },
    { expiry: end.getTime() / 1000 },
    { expiry_date: String(end.getTime()) },
    { current_version: [{ validity: [{ time_of_validity_not_after: '2030-01-11 00:00:00 +0000 UTC' }] }] },
  ])('expires by %j', (attributes) => {
    const { certificates, at } = judgeScan([uploaded(attributes)])
    expect(certificates).toMatchObject([{ notAfter: '2030-01-11T00:00:00Z', status: 'due', renewable: false }])
    expect(at('certificate-due')).toEqual(['nimbus_certificate.web'])
  })

  test('is given time where a service renews it', () => {
    expect(judgeScan([ordered(25)]).alarms).toEqual([])
    expect(judgeScan([uploaded({ expires_at: inDays(25) })]).alarms).toEqual(['warn certificate-due'])
    expect(judgeScan([ordered(10)]).finding('certificate-due')?.fix).toContain('The service should have renewed')
  })

  test('goes by what its service says of it', () => {
    expect(judgeScan([ordered().with({ status: 'Revoked' })]).alarms).toEqual(['block certificate-expired'])
    expect(judgeScan([ordered().with({ renewal_status: 'failed' })]).alarms).toEqual(['warn never-renews'])
    expect(judgeScan([ordered().with({ status: 'active', renewal_status: 'scheduled' })]).findings).toEqual([])
  })

  test('is a notice where it has no expiry', () => {
    expect(judgeScan([uploaded()]).findings).toMatchObject([{ rule: 'certificate-unreadable', severity: 'notice' }])
  })

  test.each([
    ['nimbus_api_token', { expires_at: inDays(1) }],
    ['nimbus_secret', { value: 'hunter2', expires_at: inDays(1) }],
    ['nimbus_ssh_certificate', { valid_to: inDays(1) }],
    ['nimbus_certificate_policy', { domains: [HOST], expires_at: inDays(1) }],
    ['nimbus_ssl_settings', { domain: HOST, expiration: 86_400 }],
    ['aws_rds_certificate', { certificate_identifier: 'rds-ca-rsa2048-g1' }],
  ])('is not seen in %s', (type, values) => {
    expect(judgeScan([resource(`${type}.one`, values)])).toMatchObject({ findings: [], certificates: [] })
  })

  test('drops a name', () => {
    expect(judgePlan([ordered().updated({ domains: ['b.example.com'] })]).alarms).toContain('warn names-dropped')
    expect(judgePlan([reordered.createFirst()]).alarms).toEqual([])
  })
})

describe('what uses such a certificate', () => {
  test.each([
    ['its id', { certificate_id: UUID }],
    ['its id in a list', { listener: [{ tls: [{ default: UUID }] }] }],
    ['its name', { rule: [{ certificate_name: 'web' }] }],
    ['its name in a block', { ssl_certificate: [{ name: 'web' }] }],
    ['its id inside a text', { user_data: `cert: ${UUID}\n` }],
  ])('keeps it from being deleted, by %s', (_, values) => {
    expect(judgePlan([ordered().deleted(), frontend(values)]).alarms).toEqual(['block delete-in-use'])
    expect(judgePlan([ordered().deleted(), frontend(values).deleted()]).alarms).toEqual([])
    expect(judgePlan([ordered(), frontend(values)]).findings).toEqual([])
  })

  test('is found by a number', () => {
    const numbered = ordered().with({ id: '42' }).deleted()
    expect(judgePlan([numbered, frontend({ certificates: [42] })]).alarms).toEqual(['block delete-in-use'])
    expect(judgePlan([numbered, frontend({ certificates: [43], ssl_timeout: 42 })]).alarms).toEqual([])
  })

  test.each([
    ['a name of its own', frontend({ name: 'web', ssl_profile: [{ name: 'web' }], secret: [{ name: 'web' }] })],
    ['a tag', frontend({ tags: { certificate: UUID } })],
    ['another provider', resource('cirrus_frontend.web', { certificate_name: 'web' })],
    ['another region', frontend({ certificate_name: 'web', region: 'south' })],
    ['a policy', resource('nimbus_iam_policy.read', { policy: `{"resource":"${UUID}"}` })],
    ['a step that waits for it', resource('nimbus_certificate_validation.web', { certificate_id: UUID })],
  ])('is not %s', (_, other) => {
    expect(judgePlan([ordered().with({ region: 'north' }).deleted(), other]).alarms).toEqual([])
  })

  test('is not the object whose id it borrows', () => {
    const arn = 'arn:aws:acm-pca:us-east-1:123456789012:certificate-authority/1'
    const installed = resource(
      'aws_acmpca_certificate_authority_certificate.ca',
      { certificate_authority_arn: arn, certificate: leaf(60).pem },
      { id: arn },
    )
    const user = resource('aws_msk_cluster.main', { tls: [{ certificate_authority_arns: [arn] }] })
    expect(judgePlan([installed.deleted(), user]).alarms).toEqual([])
  })

  test('needs the new one first', () => {
    const moving = referring.updated({ certificate_id: UNKNOWN })
    expect(judgePlan([reordered, moving]).alarms).toEqual(['block delete-in-use'])
    expect(judgePlan([reordered.createFirst(), moving]).findings).toEqual([])
    expect(judgePlan([reordered.createFirst(), referring]).alarms).toContain('block delete-in-use')
  })

  test('must not be destroyed before the new one is issued, but may be for reasons of its own', () => {
    const recreated = referring.replaced({ certificate_id: UNKNOWN })
    expect(judgePlan([reordered.createFirst(), recreated]).at('unbind-before-issue')).toEqual(['nimbus_frontend.web'])
    expect(judgePlan([reordered.createFirst(), recreated.createFirst()]).alarms).toEqual([])
    expect(judgePlan([ordered(), referring.replaced({ port: 8443 })]).alarms).toEqual([])
  })

  test('must not move to one that is still pending', () => {
    const next = resource('nimbus_certificate.next', { name: 'next', domains: [HOST] }, { id: '7', status: 'pending' })
    const moving = frontend().updated({ certificate_id: '7' })
    expect(judgePlan([ordered(), next, moving]).alarms).toEqual(['block provisioning-gap'])
    expect(judgePlan([ordered(), next.with({ status: 'active' }), moving]).alarms).toEqual([])
  })

  test('cannot wait for a second one under the name that is its id', () => {
    expect(judgePlan([ordered().with({ id: 'web' }).replaced({ size: 2 }).createFirst()]).alarms).toEqual([
      'block name-collision',
    ])
  })

  test.each([
    ['beside the id', (version: string) => ({ certificate_id: UUID, certificate_version: version })],
    ['in its block', (version: string) => ({ certificate: [{ name: 'web', version }] })],
    ['after the id', (version: string) => ({ certificate_url: `${UUID}/versions/${version}` })],
  ])('is behind where it pins an old version %s', (_, pinning) => {
    const third = ordered().with({ version: 3 })
    expect(judgeScan([third, frontend(pinning('2'))]).alarms).toEqual(['warn not-deployed'])
    expect(judgePlan([third, frontend(pinning('2'))]).alarms).toEqual(['warn consumer-lags'])
    for (const version of ['3', 'latest']) expect(judgeScan([third, frontend(pinning(version))]).findings).toEqual([])
  })

  test('is behind where it has the id of an earlier one', () => {
    const earlier = referring.with({ certificate_id: UUID.replace('6f', '00') })
    expect(judgeScan([ordered(), earlier]).at('not-deployed')).toEqual(['nimbus_frontend.web'])
  })

  test('may use a certificate of a listed type', () => {
    const gateway = resource('aws_transfer_server.ftps', { certificate: ACM_ARN })
    expect(judgeScan([acmImport(leaf(60)), gateway]).certificates).toMatchObject([
      { servedBy: ['aws_transfer_server.ftps'] },
    ])
  })
})

describe('a store that keeps only a hash of an issuer’s certificate', () => {
  const [current, old] = [leaf(80), leaf(20)]
  const store = (certificate = current) =>
    uploaded({ not_after: certificate.notAfter.toISOString() })
      .with({ certificate: sha1(certificate.pem) })
      .refers({ certificate: 'acme_certificate.web.certificate_pem' })

  test('is one certificate with its issuer’s', () => {
    expect(judgeScan([acmeCertificate(old), store(old)]).at('certificate-due')).toEqual(['acme_certificate.web'])
  })

  test('is behind where its expiry is earlier', () => {
    expect(judgeScan([acmeCertificate(current), store(old)]).at('not-deployed')).toEqual(['nimbus_certificate.web'])
    expect(judgeScan([acmeCertificate(current), store()]).findings).toEqual([])
  })

  test('lags where a renewal leaves it as it is', () => {
    const renewal = acmeRenewal(acmeCertificate(old))
    expect(judgePlan([renewal, store(old)]).at('consumer-lags')).toEqual(['nimbus_certificate.web'])
    expect(judgePlan([renewal, store(old).replaced({ certificate: UNKNOWN }).createFirst()]).alarms).toEqual([
      'warn certificate-due',
    ])
  })
})

test('in any arrangement of telling names, a deletion is blocked exactly if the id is there', () => {
  const keys = ['tls', 'certificate', 'certificate_id', 'secret', 'name', 'version', 'a.b/cert', '*', '', 'constructor']
  const leaves = [UUID, 'other', '', 0, 42, true, null, `${UUID.slice(1)}0`, inDays(-1), HOST]
  let seed = 12
  const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit
  const object = (depth: number) => Object.fromEntries([0, 1].map(() => [keys[below(keys.length)], value(depth)]))
  const value = (depth: number): unknown => {
    const kind = depth > 0 ? below(3) : 0
    return kind === 0 ? leaves[below(leaves.length)] : kind === 1 ? [object(depth - 1)] : object(depth - 1)
  }
  for (let round = 0; round < 300; round++) {
    const values = object(3)
    const { alarms } = judgePlan([ordered().deleted(), frontend(values)])
    expect({ values, alarms }).toEqual({
      values,
      alarms: JSON.stringify(values).includes(UUID) ? ['block delete-in-use'] : [],
    })
  }
})
