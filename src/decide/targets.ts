import { groupBy, unique } from '../base/collections.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf, modulePrefix, splitBlock, withoutLastKey } from '../plan/address.js'
import type { PlanOptions } from '../plan/options.js'
import type { Resource } from '../plan/types.js'
import { holdOf, holding } from './hold.js'
import { sourcesOf } from './sources.js'

// `-target` takes along every instance of all that its targets depend on, unless another `-target` names instances of
// that resource. So naming one that does not exist keeps a resource out of the plan, and its dependants read the state.
// The gate checks each such plan, so a version that behaved otherwise would be refused.
const NO_INSTANCE = '["certgate-none"]'

/** What a plan leaves alone. */
export interface Omission {
  /** Instances. What depends on them is planned all the same. */
  addresses: ReadonlySet<string>
  /** Whole blocks, and all that depends on them. */
  blocks: ReadonlySet<string>
}

export const NOTHING_OMITTED: Omission = { addresses: new Set(), blocks: new Set() }

export function isOmitted({ address, block }: Resource, { addresses, blocks }: Omission): boolean {
  return addresses.has(address) || blocks.has(block)
}

function hasTriggerOn(addresses: ReadonlySet<string>, user: Resource, snapshot: Snapshot): boolean {
  const triggers = snapshot.graph.inputsOfMeta(user.block, 'triggers')
  return sourcesOf(user, triggers, snapshot).some(({ resource }) => addresses.has(resource.address))
}

export function omitting(snapshot: Snapshot, alone: readonly string[], skipped: readonly string[] = []): Omission {
  const { plan, graph } = snapshot
  const unplanned = plan.resources.filter(({ mode, before, change }) => mode === 'managed' && before && !change)
  // A deposed object is destroyed after all that depends on it, so targeting it would take the skipped ones along.
  const above = graph.above(skipped)
  const waiting = plan.resources.filter(({ deposed, block }) => deposed && above.has(block))
  const tops = [...skipped, ...[...waiting, ...(plan.errored ? [] : unplanned)].map(({ block }) => block)]
  const addresses = new Set(alone)
  // A `replace_triggered_by` fails unless what it names is planned.
  for (let known = 0; known < addresses.size;) {
    known = addresses.size
    for (const user of plan.resources) if (hasTriggerOn(addresses, user, snapshot)) addresses.add(user.address)
  }
  return { addresses, blocks: new Set([...tops, ...graph.below(tops)]) }
}

/** Plans all of a root but the omission. `snapshot` is a plan of all of it. */
export function everythingBut(snapshot: Snapshot, omission: Omission): PlanOptions {
  const resources = snapshot.plan.resources.filter(({ block }) => !omission.blocks.has(block))
  const named = [...groupBy(resources, ({ address }) => withoutLastKey(address))].flatMap(([whole, instances]) => {
    const kept = instances.filter((resource) => !isOmitted(resource, omission))
    if (kept.length === instances.length) return [whole]
    return kept.length > 0 ? kept.map(({ address }) => address) : [whole + NO_INSTANCE]
  })
  return targeting([...named, ...(snapshot.plan.errored ? unreached(snapshot, omission) : [])])
}

/** No target at all would mean everything. */
function targeting(addresses: readonly string[]): PlanOptions {
  return { targets: addresses.length > 0 ? unique(addresses) : [`terraform_data.certgate${NO_INSTANCE}`] }
}

/** A plan that failed lacks the new resources that it did not get to. */
function unreached({ plan, configuration }: Snapshot, omission: Omission): string[] {
  const omitted = [...omission.blocks, ...[...omission.addresses].map(blockOf)]
  const known = new Set(plan.resources.map(({ block }) => block))
  const prefixes = groupBy(unique(plan.resources.map(({ address }) => modulePrefix(address))), blockOf)
  return [...configuration.blocks.values()]
    .filter(({ address, mode }) => mode === 'managed' && !known.has(address) && !omitted.includes(address))
    .flatMap(({ address }) => {
      const { modules, local } = splitBlock(address)
      const call = `module.${modules[0] ?? ''}`
      if (modules.length > 0 && !omitted.some((block) => block.startsWith(`${call}.`))) return [call]
      const prefix = modulePrefix(address)
      return (prefixes.get(prefix) ?? [prefix]).map((instance) => instance + local.join('.'))
    })
}

/** The same by `-exclude`, which also records the outputs that depend on no resource. */
export function excluding({ plan }: Snapshot, blocks: readonly string[]): PlanOptions {
  const instances = plan.resources.filter(({ block }) => blocks.includes(block))
  return { excludes: unique([...instances.map(({ address }) => withoutLastKey(address)), ...blocks]) }
}

/** Plans some resources and what they depend on, but not `keptOut`. */
export function only(
  snapshot: Snapshot,
  wanted: readonly string[],
  keptOut: readonly string[],
  canOverride: (block: string) => boolean,
): PlanOptions {
  const blocks = new Set(wanted.map(blockOf))
  const above = snapshot.graph.above(blocks)
  const planned = snapshot.plan.resources.filter(
    ({ address, block }) =>
      !keptOut.includes(address) && (blocks.has(block) ? wanted.includes(address) : above.has(block)),
  )
  const inTheWay = keptOut.filter((address) => !wanted.includes(address) && above.has(blockOf(address)))
  const held = inTheWay
    .flatMap((address) => snapshot.byAddress.get(address) ?? [])
    .filter((cert) => holdOf(cert) && canOverride(cert.resource.block))
    .filter(({ resource }) => planned.some((user) => hasTriggerOn(new Set([resource.address]), user, snapshot)))
  const others = inTheWay.map((address) =>
    held.some(({ resource }) => resource.address === address) ? address : withoutLastKey(address) + NO_INSTANCE,
  )
  return { ...holding(held), ...targeting([...wanted, ...others]) }
}

/** Old keys, requests and timers that wait for these certificates to be replaced. No target takes a deposed object along. */
export function deposedAbove(certificates: readonly string[], { plan, graph, byAddress }: Snapshot): string[] {
  const above = graph.above(certificates.map(blockOf))
  return plan.resources
    .filter(
      ({ deposed, block, address }) => deposed && above.has(block) && byAddress.get(address)?.spec.role !== 'issuer',
    )
    .map(({ address }) => address)
}
