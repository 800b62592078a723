import { unique } from '../base/collections.js'
import { timestamp } from '../base/time.js'
import { namesOf } from '../inventory/names.js'
import { isRenewable } from '../inventory/renewable.js'
import { issuerOf } from '../inventory/standing.js'
import { downstream, serves, upstream } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { RULES, type CertificateFacts, type Finding, type RuleId } from './finding.js'
import { isIgnored, type Policy } from './policy.js'
import type { RuleSet } from './registry.js'
import type { Context, Draft } from './rule.js'
import { holdsCertificate } from './selection.js'
import { endOf } from './wording.js'

const MOST_LISTED = 20

export function runRules(rules: RuleSet, context: Context): Finding[] {
  const findings = Object.entries(rules).flatMap(([rule, check]) =>
    Array.from(check(context), (draft) => findingOf(rule as RuleId, draft)),
  )
  return [
    ...new Map(findings.map((finding) => [`${finding.rule} ${finding.address} ${finding.message}`, finding])).values(),
  ]
}

export function findingOf(rule: RuleId, { about, severity = RULES[rule], ...texts }: Draft): Finding {
  if (typeof about === 'string') return { rule, severity, address: about, ...texts }
  const end = endOf(about)
  const chain = [...upstream(about).reverse(), about, ...downstream(about)].map(({ resource }) => resource.address)
  return {
    rule,
    severity,
    address: about.resource.address,
    ...texts,
    names: namesOf(about).slice(0, MOST_LISTED),
    notAfter: end === undefined ? undefined : timestamp(end),
    chain: unique(chain).slice(0, MOST_LISTED),
  }
}

/** The issuers and stores as they are now, soonest end first. */
export function certificatesOf({ holders }: Inventory, policy: Policy): CertificateFacts[] {
  return holders
    .filter((holder) => !holder.resource.deposed && !isIgnored(holder.resource.address, policy))
    .filter((holder) => holdsCertificate(holder) || holder.next.leaves.length > 0)
    .sort((a, b) => (a.standing.notAfter ?? Number.MAX_VALUE) - (b.standing.notAfter ?? Number.MAX_VALUE))
    .map(factsOf)
}

function factsOf(holder: Holder): CertificateFacts {
  const { status, critical, notAfter, renewAt } = holder.standing
  const issuer = issuerOf(holder)
  const consumers = downstream(holder)
  const ends = consumers.some(serves) ? consumers.filter(serves) : consumers
  return {
    address: holder.resource.address,
    role: holder.spec.role === 'issuer' ? 'issuer' : 'store',
    names: namesOf(holder).slice(0, 100),
    fingerprint: holder.certificate?.fingerprint ?? null,
    status,
    critical,
    notAfter: notAfter === undefined ? null : timestamp(notAfter),
    renewAt: renewAt === undefined ? null : timestamp(Math.max(0, renewAt)),
    issuer: issuer && issuer !== holder ? issuer.resource.address : null,
    renewable: isRenewable(holder),
    servedBy: unique(ends.map(({ resource }) => resource.address)).slice(0, MOST_LISTED),
  }
}
