import { unique } from '../base/collections.js'
import { attributeOf } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'

/** What would change a resource if no certificate did. Of several, the last in this list stands. */
const OTHERS = ['nothing', 'recurring', 'unknown', 'release'] as const
export type Other = (typeof OTHERS)[number]

export type Cause = 'certificate' | 'release' | 'both' | 'recurring' | 'unknown'

export interface Reason {
  /** The addresses of the certificates whose renewal reaches it. */
  certificates: string[]
  other: Other
  /** The arguments that `other` is about. */
  arguments: string[]
  /** Its value shows, or may show, a certificate that is older than the one in the state. */
  behind?: 'yes' | 'maybe'
}

export interface Change extends Reason {
  resource: Resource
}

export function causeOf({ certificates, other }: Reason): Cause {
  if (other === 'recurring' || other === 'unknown') return other
  if (other === 'release') return certificates.length > 0 ? 'both' : 'release'
  return certificates.length > 0 ? 'certificate' : 'unknown'
}

export function reason(certificates: readonly string[], other: Other, path?: string): Reason {
  const isOwn = path !== undefined && (other === 'release' || other === 'unknown')
  return { certificates: [...certificates], other, arguments: isOwn ? [attributeOf(path)] : [] }
}

export function worst(all: readonly Other[]): Other {
  return OTHERS.findLast((one) => all.includes(one)) ?? 'nothing'
}

export function sum(reasons: readonly Reason[]): Reason {
  const behind = reasons.map((one) => one.behind)
  return {
    certificates: unique(reasons.flatMap(({ certificates }) => certificates)),
    other: worst(reasons.map(({ other }) => other)),
    arguments: unique(reasons.flatMap((one) => one.arguments)),
    behind: behind.includes('yes') ? 'yes' : behind.find(Boolean),
  }
}

export function inherited({ certificates, other }: Reason): Reason {
  return reason(certificates, other)
}
