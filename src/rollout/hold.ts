import { isIssuing } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { actionOf, attributeOf, differences, isChanging, type Difference } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import type { Hold } from '../providers/types.js'
import type { PlanOptions } from '../terraform/terraform.js'

export function holdOf({ spec, stored }: Holder): Hold | undefined {
  return spec.renewal?.hold?.(stored)
}

/** Adds to a plan's options what keeps these certificates as they are. */
export function holding(holders: readonly Holder[], options: PlanOptions = {}): PlanOptions {
  const holds = holders.map((holder) => ({ block: holder.resource.block, ...holdOf(holder) }))
  return {
    ...options,
    withoutRefresh: options.withoutRefresh === true || holds.some(({ withoutRefresh }) => withoutRefresh),
    overrides: [...(options.overrides ?? []), ...holds.filter((hold) => hold.attributes ?? hold.ignoreChanges)],
  }
}

export function addressesOf(holders: readonly Holder[]): string[] {
  return [...new Set(holders.map(({ resource }) => resource.address))]
}

export function holdersAt(addresses: readonly string[], { byAddress, holders }: Inventory): Holder[] {
  return addresses.flatMap(
    (address) => byAddress.get(address) ?? holders.find(({ resource }) => resource.address === address) ?? [],
  )
}

export function blocksOf(holders: readonly Holder[]): string[] {
  return [...new Set(holders.map(({ resource }) => resource.block))]
}

/** A resource's differences, apart from those in what only steers its renewal. */
export function realDifferences(resource: Resource, { byAddress }: Inventory): Difference[] {
  const renewal = byAddress.get(resource.address)?.spec.renewal
  const steering = [...(renewal?.steering ?? []), ...(renewal?.paths ?? [])]
  return differences(resource).filter(({ path }) => !steering.includes(attributeOf(path)))
}

/** An update that puts a hold in place or takes one away, and does nothing else. */
export function onlySteers(resource: Resource, inventory: Inventory): boolean {
  const holder = inventory.byAddress.get(resource.id)
  if (!holder?.spec.renewal || actionOf(resource) !== 'update' || isIssuing(holder)) return false
  return realDifferences(resource, inventory).every(({ unknown }) => unknown)
}

/** What a plan does to managed objects, leaving aside holds. */
export function realChanges(inventory: Inventory): Resource[] {
  return inventory.plan.resources.filter((resource) => isChanging(resource) && !onlySteers(resource, inventory))
}

/** Whether a plan leaves an issuer with the certificate that it has. */
export function keeps(inventory: Inventory, address: string): boolean {
  const holder = inventory.byAddress.get(address)
  return holder !== undefined && ['no-op', 'update'].includes(actionOf(holder.resource)) && !isIssuing(holder)
}
