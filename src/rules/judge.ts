import { unique } from '../base/collections.js'
import { timestamp } from '../base/time.js'
import { downstream, serves } from '../inventory/changes.js'
import { issuerOf } from '../inventory/expiry.js'
import { namesOf } from '../inventory/names.js'
import { isRenewable } from '../inventory/renewable.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { scrub } from '../plan/scrub.js'
import { secretsOf } from '../plan/secrets.js'
import { MOST_LISTED, findingOf } from './draft.js'
import type { CertificateFacts, Finding } from './finding.js'
import { isIgnored, type Policy } from './policy.js'
import { CHANGE_RULES, STATE_RULES } from './registry.js'
import type { Context, Rule } from './rule.js'
import { holdsCertificate } from './shared/selection.js'

const SLOW_ROLLOUT = 5

/** What the rules need beside the plan. Each has a default, for a plan that comes without its files. */
export type Surroundings = Pick<Context, 'scanning'> & Partial<Omit<Context, keyof Snapshot>>

/** The findings of one plan, before the policy. */
export function checkSnapshot(
  snapshot: Snapshot,
  given: Surroundings,
  rules: readonly Rule[] = rulesFor(snapshot, given),
): Finding[] {
  return runRules(rules, {
    ...snapshot,
    ...given,
    handshakes: given.handshakes ?? [],
    slowRollout: given.slowRollout ?? SLOW_ROLLOUT,
    sourceOf: given.sourceOf ?? (() => undefined),
    scrub: given.scrub ?? ((texts) => scrub(texts, [secretsOf(snapshot.plan)])),
  })
}

/** An errored plan stops halfway, so what it seems to leave unchanged means nothing. */
export function rulesFor({ plan }: Snapshot, { scanning }: Surroundings): readonly Rule[] {
  return scanning || plan.errored ? STATE_RULES : [...STATE_RULES, ...CHANGE_RULES]
}

export function runRules(rules: readonly Rule[], context: Context): Finding[] {
  const findings = new Map<string, Finding>()
  const superseded = new Set<string>()
  for (const rule of rules) {
    for (const draft of rule.check?.(context) ?? []) {
      const finding = findingOf(rule, draft)
      findings.set(`${rule.id} ${finding.address} ${finding.message}`, finding)
      for (const id of rule.supersedes ?? []) superseded.add(`${id} ${finding.address}`)
    }
  }
  return [...findings.values()].filter(({ rule, address }) => !superseded.has(`${rule} ${address}`))
}

/** The issuers and stores as they are now, soonest end first. */
export function certificatesOf({ certs, lookups }: Snapshot, policy: Policy): CertificateFacts[] {
  return [...certs, ...lookups]
    .filter((cert) => !cert.resource.deposed && !isIgnored(cert.resource.address, policy))
    .filter((cert) => holdsCertificate(cert) || cert.after.leaves.length > 0)
    .sort((a, b) => (a.expiry.notAfter ?? Number.MAX_VALUE) - (b.expiry.notAfter ?? Number.MAX_VALUE))
    .map(factsOf)
}

function factsOf(cert: CertificateResource): CertificateFacts {
  const { status, critical, notAfter, renewAt } = cert.expiry
  const issuer = issuerOf(cert)
  const consumers = downstream(cert)
  const ends = consumers.some(serves) ? consumers.filter(serves) : consumers
  return {
    address: cert.resource.address,
    role: cert.spec.role === 'issuer' ? 'issuer' : 'store',
    names: namesOf(cert).slice(0, 100),
    fingerprint: cert.certificate?.fingerprint ?? null,
    status,
    critical,
    notAfter: notAfter === undefined ? null : timestamp(notAfter),
    renewAt: renewAt === undefined ? null : timestamp(Math.max(0, renewAt)),
    issuer: issuer && issuer !== cert ? issuer.resource.address : null,
    renewable: isRenewable(cert),
    servedBy: unique(ends.map(({ resource }) => resource.address)).slice(0, MOST_LISTED),
  }
}
