import type { Inventory } from '../inventory/types.js'
import { actionOf, attributeOf, isChanging, type Difference } from '../plan/changes.js'
import type { References } from '../plan/configuration.js'
import type { Resource } from '../plan/types.js'
import { overlaps } from '../plan/values.js'
import { realDifferences } from './hold.js'

/** A change that is known now cannot come from a certificate that does not exist yet. */
export function hasKnownChange(resource: Resource, inventory: Inventory): boolean {
  return (
    ['create', 'delete', 'forget', 'unknown'].includes(actionOf(resource)) ||
    knownChanges(resource, inventory).length > 0
  )
}

export function knownChanges(resource: Resource, inventory: Inventory): Difference[] {
  const known = realDifferences(resource, inventory).filter(({ unknown }) => !unknown)
  if (actionOf(resource) === 'update') return known
  // A replacement also resets what the provider filled in or trimmed, and that is no change of the user's.
  return known.filter(({ path, before, after }) => {
    if (typeof before === 'string' && typeof after === 'string' && before.trim() === after.trim()) return false
    const forces = resource.change?.forcedBy.some((forced) => overlaps(forced, path)) ?? false
    return forces || inventory.configuration.isSet(resource.block, attributeOf(path))
  })
}

/** The arguments that it is given only during the apply, as opposed to what its provider computes. */
export function unknownArguments(resource: Resource, inventory: Inventory): string[] {
  return realDifferences(resource, inventory)
    .flatMap(({ path, unknown }) => (unknown ? attributeOf(path) : []))
    .filter((attribute) => inventory.configuration.isSet(resource.block, attribute))
}

/** Whether a value that is unknown now is made of nothing but these blocks, as far as the configuration shows. */
function isMadeOnlyOf(
  { targets, opaque, external }: References,
  blocks: ReadonlySet<string>,
  { plan }: Inventory,
): boolean {
  const changing = new Set(plan.resources.filter(isChanging).map(({ block }) => block))
  return !opaque && !external && targets.every(({ block }) => blocks.has(block) || !changing.has(block))
}

/** For when no plan shows the root without the renewals in `blocks`: only a certificate's way to a consumer is cleared. */
export function mayHaveOwnChange(resource: Resource, blocks: ReadonlySet<string>, inventory: Inventory): boolean {
  if (hasKnownChange(resource, inventory) || !inventory.byAddress.has(resource.address)) return true
  const references = inventory.configuration.references(resource.block, unknownArguments(resource, inventory))
  return !isMadeOnlyOf(references, blocks, inventory)
}

/** The same for outputs. */
export function possiblyOwnOutputs(blocks: ReadonlySet<string>, inventory: Inventory): string[] {
  const { plan, configuration } = inventory
  return plan.changedOutputs.filter(
    (name) =>
      !plan.unknownOutputs.includes(name) || !isMadeOnlyOf(configuration.outputReferences(name), blocks, inventory),
  )
}
