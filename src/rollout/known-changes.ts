import type { Inventory } from '../inventory/types.js'
import { actionOf, attributeOf, type Difference } from '../plan/changes.js'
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
