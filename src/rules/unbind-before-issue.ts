import { getsNewCertificate, isIssuing, isUnknown, serves, upstream } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { actionOf } from '../plan/changes.js'
import type { Context, Draft } from './rule.js'
import { named, overlapFix, theCertificate } from './wording.js'

export function* unbindBeforeIssue({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders) {
    if (!isUnboundFirst(holder) || !awaitsCertificate(holder)) continue
    const issuer = upstream(holder).find(isIssuing)
    const { fix, hcl } = overlapFix(holder)
    yield {
      about: holder,
      message: `${named(holder)} is destroyed before its new certificate exists. If issuing fails, nothing serves ${theCertificate(holder, now)}.`,
      order: [
        `destroy ${named(holder)}`,
        `issue ${issuer ? named(issuer) : 'the certificate'}, which can fail`,
        `create ${named(holder)}`,
      ],
      fix: `Let certgate \`apply\` and \`renew\` run it, as they issue first. For a plain apply, changing the certificate alone does not help. ${fix}`,
      hcl,
    }
  }
}

export function isUnboundFirst(holder: Holder): boolean {
  if (!serves(holder) || actionOf(holder.resource) !== 'delete-create') return false
  // A type that nobody listed may be a whole machine, replaced for reasons of its own.
  return holder.provider ? holder.now.leaves.length + holder.now.pointers.length > 0 : getsNewCertificate(holder)
}

/** An unknown id is no wait for a certificate if the store behind it already has the bytes in hand. */
export function awaitsCertificate(holder: Holder): boolean {
  if (!isUnknown(holder)) return false
  const sources = upstream(holder)
  return sources.length === 0 || sources.some((source) => isIssuing(source) || lacksNewBytes(source))
}

function lacksNewBytes(store: Holder): boolean {
  return getsNewCertificate(store) && isUnknown(store) && store.next.leaves.length === 0
}
