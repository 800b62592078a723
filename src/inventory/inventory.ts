import { groupBy } from '../base/collections.js'
import { Configuration } from '../plan/configuration.js'
import { Dependencies } from '../plan/dependencies.js'
import type { Plan } from '../plan/types.js'
import { findHolders } from './holders.js'
import { Linker } from './links.js'
import { standingOf } from './standing.js'
import type { Inventory, Thresholds } from './types.js'

export interface InventoryOptions {
  now: number
  thresholds?: Thresholds
  /** From the lock file, by provider name. */
  versions?: ReadonlyMap<string, string>
  /** The same root without a hold, for the arguments that the hold overrides. */
  intent?: Inventory
}

export function takeInventory(plan: Plan, { now, thresholds = {}, intent, ...options }: InventoryOptions): Inventory {
  const configuration = plan.configuration || !intent ? new Configuration(plan.configuration) : intent.configuration
  const versions = new Map([...configuration.exactVersions(), ...(options.versions ?? [])])
  const holders = findHolders({ plan, configuration, versions, intent })
  const byBlock = groupBy(holders, ({ resource }) => resource.block)
  new Linker(holders, byBlock, configuration).linkAll()
  for (const holder of holders) holder.standing = standingOf(holder, now, thresholds)
  const current = holders.filter(({ resource }) => !resource.deposed)
  const byAddress = new Map(current.map((holder) => [holder.resource.address, holder]))
  for (const { resource } of holders) {
    const successor = resource.deposed ? byAddress.get(resource.address) : undefined
    if (successor) successor.hasDeposed = true
  }
  return {
    plan,
    configuration,
    dependencies: new Dependencies(plan, configuration),
    holders,
    byAddress,
    byBlock,
    now,
  }
}
