import { unique } from '../base/collections.js'
import { actionOf, attributeOf, differences, isChanging, type Difference } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { isIssuing } from './changes.js'
import type { CertificateResource, Snapshot } from './types.js'

export function addressesOf(certs: readonly CertificateResource[]): string[] {
  return unique(certs.map(({ resource }) => resource.address))
}

export function blocksOf(certs: readonly CertificateResource[]): string[] {
  return unique(certs.map(({ resource }) => resource.block))
}

export function certsAt(addresses: readonly string[], { byAddress }: Snapshot): CertificateResource[] {
  return addresses.flatMap((address) => byAddress.get(address) ?? [])
}

/** The attributes that only steer a resource's renewal. */
export function steeringOf({ address }: Resource, { byAddress }: Snapshot): string[] {
  const renewal = byAddress.get(address)?.spec.renewal
  return [...(renewal?.steering ?? []), ...(renewal?.paths ?? [])]
}

/** A resource's differences, apart from those in what only steers its renewal. */
export function realDifferences(resource: Resource, snapshot: Snapshot): Difference[] {
  const steering = steeringOf(resource, snapshot)
  return differences(resource).filter(({ path }) => !steering.includes(attributeOf(path)))
}

/** An update that postpones a renewal or stops postponing it, and does nothing else. */
export function onlySteers(resource: Resource, snapshot: Snapshot): boolean {
  const cert = snapshot.byAddress.get(resource.id)
  if (!cert?.spec.renewal || actionOf(resource) !== 'update' || isIssuing(cert)) return false
  return realDifferences(resource, snapshot).every(({ unknown }) => unknown)
}

/** What a plan does to managed objects, apart from updates that only steer renewal. */
export function realChanges(snapshot: Snapshot): Resource[] {
  return snapshot.plan.resources.filter((resource) => isChanging(resource) && !onlySteers(resource, snapshot))
}
