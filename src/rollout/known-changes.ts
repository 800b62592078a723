import type { Snapshot } from '../inventory/types.js'
import { actionOf, attributeOf, isChanging, type Difference } from '../plan/changes.js'
import type { References } from '../plan/configuration.js'
import type { Resource } from '../plan/types.js'
import { overlaps } from '../plan/values.js'
import { realDifferences } from './hold.js'

/** A change that is known now cannot come from a certificate that does not exist yet. */
export function hasKnownChange(resource: Resource, snapshot: Snapshot): boolean {
  return (
    ['create', 'delete', 'forget', 'unknown'].includes(actionOf(resource)) ||
    knownChanges(resource, snapshot).length > 0
  )
}

export function knownChanges(resource: Resource, snapshot: Snapshot): Difference[] {
  const known = realDifferences(resource, snapshot).filter(({ unknown }) => !unknown)
  if (actionOf(resource) === 'update') return known
  // A replacement also resets what the provider filled in or trimmed, and that is no change of the user's.
  return known.filter(({ path, before, after }) => {
    if (typeof before === 'string' && typeof after === 'string' && before.trim() === after.trim()) return false
    const forces = resource.change?.forcedBy.some((forced) => overlaps(forced, path)) ?? false
    return forces || snapshot.configuration.isSet(resource.block, attributeOf(path))
  })
}

/** The arguments that it is given only during the apply, as opposed to what its provider computes. */
export function unknownArguments(resource: Resource, snapshot: Snapshot): string[] {
  return realDifferences(resource, snapshot)
    .flatMap(({ path, unknown }) => (unknown ? attributeOf(path) : []))
    .filter((attribute) => snapshot.configuration.isSet(resource.block, attribute))
}

/** Whether a value that is unknown now is made of nothing but these blocks, as far as the configuration shows. */
function isMadeOnlyOf(
  { targets, opaque, external }: References,
  blocks: ReadonlySet<string>,
  { plan }: Snapshot,
): boolean {
  const changing = new Set(plan.resources.filter(isChanging).map(({ block }) => block))
  return !opaque && !external && targets.every(({ block }) => blocks.has(block) || !changing.has(block))
}

/** For when no plan shows the root without the renewals in `blocks`: only a certificate's way to a consumer is cleared. */
export function mayHaveOwnChange(resource: Resource, blocks: ReadonlySet<string>, snapshot: Snapshot): boolean {
  if (hasKnownChange(resource, snapshot) || !snapshot.byAddress.has(resource.address)) return true
  const references = snapshot.configuration.references(resource.block, unknownArguments(resource, snapshot))
  return !isMadeOnlyOf(references, blocks, snapshot)
}

/** The same for outputs. */
export function possiblyOwnOutputs(blocks: ReadonlySet<string>, snapshot: Snapshot): string[] {
  const { plan, configuration } = snapshot
  return plan.changedOutputs.filter(
    (name) =>
      !plan.unknownOutputs.includes(name) || !isMadeOnlyOf(configuration.outputReferences(name), blocks, snapshot),
  )
}
