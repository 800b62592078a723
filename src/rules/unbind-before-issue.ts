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
      fix: `Let certgate \`apply\` and \`renew\` run it: they issue first. To make a plain apply safe: ${fix} (On the certificate alone, \`create_before_destroy\` does not help.)`,
      hcl,
    }
  }
}

export function isUnboundFirst(holder: Holder): boolean {
  const { resource, now } = holder
  return serves(holder) && actionOf(resource) === 'delete-create' && now.leaves.length + now.pointers.length > 0
}

/** An unknown id is no wait for a certificate if the store behind it already has the bytes in hand. */
export function awaitsCertificate(holder: Holder): boolean {
  if (!isUnknown(holder)) return false
  const sources = upstream(holder)
  if (
    sources.some(
      (source) => isIssuing(source) || (getsNewCertificate(source) && isUnknown(source) && !source.next.leaves.length),
    )
  )
    return true
  return sources.length === 0
}
