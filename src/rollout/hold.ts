import { isIssuing } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { actionOf, attributeOf, differences, isChanging, type Difference } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import type { Hold } from '../providers/types.js'
import type { PlanOptions } from '../terraform/terraform.js'

export function holdOf({ spec, stored }: CertificateResource): Hold | undefined {
  return spec.renewal?.hold?.(stored)
}

/** Adds to a plan's options what keeps these certificates as they are. */
export function holding(certs: readonly CertificateResource[], options: PlanOptions = {}): PlanOptions {
  const holds = certs.map((cert) => ({ block: cert.resource.block, ...holdOf(cert) }))
  return {
    ...options,
    withoutRefresh: options.withoutRefresh === true || holds.some(({ withoutRefresh }) => withoutRefresh),
    overrides: [...(options.overrides ?? []), ...holds.filter((hold) => hold.attributes ?? hold.ignoreChanges)],
  }
}

export function addressesOf(certs: readonly CertificateResource[]): string[] {
  return [...new Set(certs.map(({ resource }) => resource.address))]
}

export function certsAt(addresses: readonly string[], { byAddress, certs }: Snapshot): CertificateResource[] {
  return addresses.flatMap(
    (address) => byAddress.get(address) ?? certs.find(({ resource }) => resource.address === address) ?? [],
  )
}

export function blocksOf(certs: readonly CertificateResource[]): string[] {
  return [...new Set(certs.map(({ resource }) => resource.block))]
}

/** A resource's differences, apart from those in what only steers its renewal. */
export function realDifferences(resource: Resource, { byAddress }: Snapshot): Difference[] {
  const renewal = byAddress.get(resource.address)?.spec.renewal
  const steering = [...(renewal?.steering ?? []), ...(renewal?.paths ?? [])]
  return differences(resource).filter(({ path }) => !steering.includes(attributeOf(path)))
}

/** An update that puts a hold in place or takes one away, and does nothing else. */
export function onlySteers(resource: Resource, snapshot: Snapshot): boolean {
  const cert = snapshot.byAddress.get(resource.id)
  if (!cert?.spec.renewal || actionOf(resource) !== 'update' || isIssuing(cert)) return false
  return realDifferences(resource, snapshot).every(({ unknown }) => unknown)
}

/** What a plan does to managed objects, leaving aside holds. */
export function realChanges(snapshot: Snapshot): Resource[] {
  return snapshot.plan.resources.filter((resource) => isChanging(resource) && !onlySteers(resource, snapshot))
}

/** Whether a plan leaves an issuer with the certificate that it has. */
export function keeps(snapshot: Snapshot, address: string): boolean {
  const cert = snapshot.byAddress.get(address)
  return cert !== undefined && ['no-op', 'update'].includes(actionOf(cert.resource)) && !isIssuing(cert)
}
