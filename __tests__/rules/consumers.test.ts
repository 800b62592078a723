import { describe, expect, test } from '@jest/globals'
import { judgePlan } from '../support/judge.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import { ACM_ARN, HOST, acmImport, inDays, leaf, listener } from '../support/resources.js'

const bound = listener(ACM_ARN).refers({ certificate_arn: 'aws_acm_certificate.web.arn' })

describe('an issuer that a listener points at', () => {
  const replaced = resource(
    'aws_acm_certificate.web',
    { domain_name: HOST, subject_alternative_names: [], certificate_authority_arn: 'arn:aws:acm-pca:::ca' },
    { arn: ACM_ARN, type: 'PRIVATE', status: 'ISSUED', not_after: inDays(300) },
  ).replaced({ subject_alternative_names: ['api.example.com'] })
  const moving = bound.updated({ certificate_arn: UNKNOWN })
  const issuedFirst = new Set(['aws_acm_certificate.web'])

  test('is not deleted in use where certgate issues it first and the listener moves', () => {
    expect(judgePlan([replaced, moving]).at('delete-in-use')).toHaveLength(1)
    expect(judgePlan([replaced, moving], { issuedFirst }).at('delete-in-use')).toEqual([])
  })

  test('still is where the listener stays', () => {
    expect(judgePlan([replaced, bound], { issuedFirst }).at('delete-in-use')).toHaveLength(1)
  })
})

describe('a listener that is not in the state', () => {
  const store = acmImport(leaf(80))
  const lostIn = (...names: string[]) =>
    judgePlan([store, bound.deleted(), ...names.map((name) => bound.named(name).created())], { scanning: true }).at(
      'rotation-incomplete',
    )

  test('is only renamed while an old one stands for each new one', () => {
    expect(lostIn('a')).toEqual([])
    expect(lostIn('a', 'b')).toHaveLength(2)
  })
})
