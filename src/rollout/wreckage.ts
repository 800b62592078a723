import { unique } from '../base/collections.js'
import { downstream, exists, getsNewCertificate, isIssuing, upstream } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { unfitness } from './fitness.js'
import type { Session } from './session.js'

/** Its consumers that have an older certificate, and that the plan brings up to date. */
export function catchingUp({ consumers }: Holder): Holder[] {
  return consumers
    .filter(({ stale, consumer }) => stale && getsNewCertificate(consumer))
    .map(({ consumer }) => consumer)
}

/** The consumers that its present certificate has yet to reach. */
export function unreached(holder: Holder): Holder[] {
  const lost = holder.consumers.map(({ consumer }) => consumer).filter(isLostBinding)
  return exists(holder) ? [...catchingUp(holder), ...lost] : []
}

/** The issuers that a failed renewal left tainted, deposed, gone while their consumers live on, or with a bad certificate. */
export async function brokenIssuers(session: Session, full: Inventory): Promise<Holder[]> {
  const issuing = full.holders.filter(isIssuing)
  const marked = issuing.filter(
    (holder) => holder.resource.tainted || holder.hasDeposed || (!exists(holder) && holder.resource.recorded),
  )
  const unfit = full.holders.filter(
    (holder) => holder.spec.role === 'issuer' && catchingUp(holder).some((consumer) => unfitness(holder, consumer)),
  )
  const suspects = issuing.filter(
    (holder) => !exists(holder) && !marked.includes(holder) && orphansOf(holder).length > 0,
  )
  if (suspects.length === 0) return unique([...marked, ...unfit])
  // An issuer that is new to an old consumer looks the same in a plan. Only the stored dependencies tell them apart.
  const { byId } = await session.terraform.state()
  const wasUsed = (issuer: Holder): boolean =>
    orphansOf(issuer).some(({ resource }) => byId.get(resource.id)?.dependsOn.includes(issuer.resource.block))
  return unique([...marked, ...unfit, ...suspects.filter(wasUsed)])
}

/** The consumers that no issuer in the state accounts for. */
function orphansOf(issuer: Holder): Holder[] {
  const isAccountedFor = (consumer: Holder): boolean =>
    upstream(consumer).some(
      (source) =>
        source.spec.role === 'issuer' && exists(source) && source.certificate?.isCa === consumer.certificate?.isCa,
    )
  return downstream(issuer).filter((consumer) => exists(consumer) && !isAccountedFor(consumer))
}

/** A consumer that does not exist is the release's to create, unless it was deleted or there are signs of a failed renewal. */
export function isLostBinding(holder: Holder): boolean {
  return (
    !exists(holder) &&
    holder.sources.some(
      ({ source }) =>
        holder.resource.recorded !== undefined ||
        !exists(source) ||
        source.resource.tainted ||
        [...source.sources, ...source.consumers].some(({ stale }) => stale) ||
        !source.consumers.some(({ consumer }) => exists(consumer)),
    )
  )
}
