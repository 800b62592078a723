import { isDue, upstream } from '../inventory/changes.js'
import { addressesOf } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import type { Resource } from '../plan/types.js'
import { instancesOf, sourcesOf } from './sources.js'

/**
 * A resource that uses a certificate and does not exist is the release's to create, unless it was deleted outside
 * Terraform or there are signs of a failed renewal.
 */
export function isLostConsumer({ id }: Resource, snapshot: Snapshot, renewing: readonly string[] = []): boolean {
  const cert = snapshot.byAddress.get(id)
  if (!cert || isNewByJournal(cert, snapshot)) return false
  return isLost(cert, renewing, (source) => isInUse(source, snapshot))
}

/** The journal lists all that used the certificate when its renewal began, so that renewal has destroyed nothing else. */
function isNewByJournal(cert: CertificateResource, { journal }: Snapshot): boolean {
  const above = addressesOf(upstream(cert))
  const owed = journal.filter(({ address }) => above.includes(address)).flatMap((entry) => entry.owed)
  return !cert.resource.recorded && owed.length > 0 && !owed.some(({ address }) => address === cert.resource.address)
}

/** Whether a resource that exists refers to it, if only for a digest or in a provisioner. */
function isInUse({ resource: issuer }: CertificateResource, snapshot: Snapshot): boolean {
  const { graph } = snapshot
  const refersToIt = (user: Resource): boolean =>
    graph
      .allInputsOf(user.block)
      .some((inputs) =>
        sourcesOf(user, inputs, snapshot).some(
          ({ resource, attribute }) => resource === issuer && !graph.isSet(issuer.block, attribute),
        ),
      )
  return [...graph.below([issuer.block])]
    .flatMap((block) => instancesOf(block, snapshot))
    .some((user) => user.mode === 'managed' && (user.before ?? user.recorded) && refersToIt(user))
}

export function isLost(
  { resource, spec, sources }: CertificateResource,
  renewing: readonly string[],
  isUsed: (source: CertificateResource) => boolean = () => false,
): boolean {
  if (resource.before || sources.length === 0) return false
  if (resource.recorded) return !spec.onRunner
  return sources.some(({ source }) => {
    if (!source.resource.before && source.spec.role !== 'issuer') return isLost(source, renewing, isUsed)
    const isBroken = source.resource.tainted || source.hasDeposed
    if (isBroken || [...source.sources, ...source.consumers].some(({ stale }) => stale)) return true
    const isServed = source.consumers.some(({ consumer }) => consumer.resource.before ?? consumer.resource.recorded)
    return source.resource.before
      ? isDue(source) && !isServed && !isUsed(source)
      : renewing.includes(source.resource.address)
  })
}
