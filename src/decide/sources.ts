import { groupBy, onceEach, remembered } from '../base/collections.js'
import type { Snapshot } from '../inventory/types.js'
import { instanceKeys, modulePrefix, splitBlock, stepsOf } from '../plan/address.js'
import { actionOf, attributeOf, differences, isChanging } from '../plan/changes.js'
import type { Inputs, Target } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'

/** An attribute of one instance. Empty for the instance as a whole. */
export interface Source {
  resource: Resource
  attribute: string
}

const byBlock = onceEach((snapshot: Snapshot) => groupBy(snapshot.plan.resources, ({ block }) => block))

export function instancesOf(block: string, snapshot: Snapshot): Resource[] {
  return (byBlock(snapshot).get(block) ?? []).filter(({ deposed }) => !deposed)
}

export function existingBelow({ block }: Resource, snapshot: Snapshot): Resource[] {
  return [...snapshot.graph.below([block])]
    .flatMap((one) => instancesOf(one, snapshot))
    .filter(({ mode, before }) => mode === 'managed' && before)
}

/** The instances that a resource's inputs most likely mean. Without `narrow`, all that they can mean. */
export function sourcesOf(user: Resource, inputs: Inputs, snapshot: Snapshot, narrow = true): Source[] {
  const byTarget = new Map<string, Resource[]>()
  return inputs.targets.flatMap((target) =>
    remembered(byTarget, [target.block, ...target.keys].join(' '), () => {
      const possible = possibleInstances(user, target, snapshot)
      return narrow ? likelyAmong(possible, user, inputs.perInstance, snapshot) : possible
    }).map((resource) => {
      const isAttribute = target.attribute in { ...resource.before, ...resource.recorded, ...resource.change?.after }
      const isUnknown = differences(resource).some(({ path }) => attributeOf(path) === target.attribute)
      return { resource, attribute: isAttribute || isUnknown ? target.attribute : '' }
    }),
  )
}

function possibleInstances(user: Resource, { block, keys }: Target, snapshot: Snapshot): Resource[] {
  // Inside one instance of a module, a reference never leads to another.
  const [ours, theirs] = [splitBlock(user.block).modules, splitBlock(block).modules]
  const parting = ours.findIndex((name, at) => name !== theirs[at])
  const shared = stepsOf(modulePrefix(user.address)).slice(0, 2 * (parting < 0 ? ours.length : parting))
  const prefix = shared.map(({ name, key }) => `${name}${key}.`).join('')
  return instancesOf(block, snapshot).filter(
    ({ address }) => address.startsWith(prefix) && keys.every((key) => address.includes(key)),
  )
}

/** Those whose certificate it has. Failing that, those with one of its instance keys. Failing that, all. */
export function likelyAmong(all: Resource[], user: Resource, byKey: boolean, { byAddress }: Snapshot): Resource[] {
  if (all.length < 2) return all
  const links = byAddress.get(user.address)?.sources.filter(({ holds, stale }) => holds || stale) ?? []
  const linked = all.filter(({ address }) => links.some(({ source }) => source.resource.address === address))
  const keys = byKey ? instanceKeys(user.address) : []
  const shared = (address: string): number => keys.filter((key) => address.includes(key)).length
  const most = Math.max(...all.map(({ address }) => shared(address)))
  return linked.length > 0 ? linked : all.filter(({ address }) => shared(address) === most)
}

/** A local file that this runner lacks is compared with what the state recorded, as is anything else that is gone. */
export function asRecorded(resource: Resource): Resource {
  return resource.before || !resource.recorded ? resource : { ...resource, before: resource.recorded }
}

/** Whether the plan changes the value, or cannot say what it will be. */
export function changes({ resource, attribute }: Source): boolean {
  if (!isChanging(resource) && actionOf(resource) !== 'read') return false
  return !attribute || differences(asRecorded(resource)).some(({ path }) => attributeOf(path) === attribute)
}

export function valueOf({ resource, attribute }: Source, when: 'before' | 'after'): unknown {
  const before = resource.before ?? resource.recorded
  const values = when === 'after' ? (resource.change?.after ?? before) : before
  return attribute ? values?.[attribute] : values
}
