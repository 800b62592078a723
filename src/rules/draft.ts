import { unique } from '../base/collections.js'
import { timestamp } from '../base/time.js'
import { downstream, upstream } from '../inventory/changes.js'
import { namesOf } from '../inventory/names.js'
import { MOST_LISTED, type Finding } from './finding.js'
import type { Draft, Rule } from './rule.js'
import { endOf } from './shared/wording.js'

export function findingOf({ id: rule, severity: usual }: Rule, { about, severity = usual, ...texts }: Draft): Finding {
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
