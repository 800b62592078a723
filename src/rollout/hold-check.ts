import { code } from '../base/text.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { actionOf, changedPaths, isChanging } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Action, Resource } from '../plan/types.js'
import { overlaps } from '../plan/values.js'
import { holdOf, onlySteers, realChanges, realDifferences } from './hold.js'
import type { Trigger } from './triggers.js'

export interface Objection {
  /** The block that shows the fault. Nothing: the held plan as a whole. */
  block?: string
  /** The hold itself makes that block change. */
  sideEffect?: boolean
  why: string
}

export interface HoldTrial {
  full: Snapshot
  held: Snapshot
  /** The blocks that the overrides change. */
  reach: ReadonlySet<string>
  dependencies: Dependencies
  /** The block's `replace_triggered_by`, or undefined if that cannot be read. */
  triggersOf(block: string): Trigger[] | undefined
}

const STRENGTH: Partial<Record<Action, number>> = {
  update: 1,
  'delete-create': 2,
  'create-delete': 2,
  'create-forget': 2,
}

/** Compares plans by action and changed path, never by value: two plans of one configuration may differ in values. */
export function objectionsTo(trial: HoldTrial): Objection[] {
  const conditions = failedConditions(trial)
  if (trial.held.plan.errored) return conditions.length > 0 ? conditions : [{ why: 'the plan fails under it' }]
  return [...conditions, ...addedChanges(trial), ...lostChanges(trial), ...sideEffects(trial), ...leakedValues(trial)]
}

function failedConditions({ held, reach }: HoldTrial): Objection[] {
  // A `check` block only warns, and is right to warn of a certificate that is due.
  return held.plan.checks.flatMap(({ kind, address, status }): Objection[] => {
    const block = blockOf(address)
    if (kind === 'check' || status === 'pass') return []
    if (status === 'fail')
      return [{ block: kind === 'resource' ? block : undefined, why: `a condition of ${code(address)} fails under it` }]
    const kept =
      reach.has(block) &&
      ['no-op', 'update'].includes(actionOf(held.plan.byId.get(address))) &&
      held.plan.byId.has(address)
    return kept
      ? [{ block, why: `a condition of ${code(address)} is known only during the apply, and could fail halfway` }]
      : []
  })
}

function addedChanges({ full, held }: HoldTrial): Objection[] {
  return realChanges(held)
    .filter((resource) => !isCovered(resource, full.plan.byId.get(resource.id), held))
    .map(({ block, id }) => ({
      block,
      sideEffect: true,
      why: `it makes a change to ${code(id)} that the release does not ask for`,
    }))
}

function isCovered(resource: Resource, original: Resource | undefined, held: Snapshot): boolean {
  if (!original || !isChanging(original)) return false
  const [action, originalAction] = [actionOf(resource), actionOf(original)]
  if (action !== originalAction && (STRENGTH[originalAction] ?? 0) < (STRENGTH[action] ?? Infinity)) return false
  const paths = changedPaths(original)
  return realDifferences(resource, held).every(({ path }) => paths.some((known) => overlaps(known, path)))
}

function lostChanges({ full, held, reach, dependencies }: HoldTrial): Objection[] {
  const below = dependencies.below(reach)
  return realChanges(full)
    .filter(({ block, id }) => !reach.has(block) && !below.has(block) && !isChanging(held.plan.byId.get(id)))
    .map(({ id }) => ({ why: `it drops the change to ${code(id)}` }))
}

/** These are in the full plan too, there for the renewal, so comparing the plans does not show them. */
function sideEffects(trial: HoldTrial): Objection[] {
  const { held, reach, dependencies } = trial
  const steered = new Set(
    held.plan.resources.filter((one) => reach.has(one.block) && onlySteers(one, held)).map(({ block }) => block),
  )
  const changing = new Set(realChanges(held).map(({ block }) => block))
  const below = dependencies.below(steered)
  return held.plan.resources.flatMap(({ block, id, change }): Objection[] => {
    if (!below.has(block)) return []
    if (change?.reason === 'replace_by_triggers' && isTriggeredBy(block, steered, trial)) {
      return [{ block, sideEffect: true, why: `it sets off the \`replace_triggered_by\` of ${code(id)}` }]
    }
    if (change?.reason !== 'read_because_dependency_pending') return []
    // A read that waits for a real change as well would be put off without any hold.
    const { targets } = held.configuration.references(block)
    if (targets.some((target) => changing.has(target.block))) return []
    return [{ block, sideEffect: true, why: `it puts off reading ${code(id)} until the apply` }]
  })
}

function isTriggeredBy(block: string, steered: ReadonlySet<string>, trial: HoldTrial): boolean {
  const fires = ({ block: source, attribute }: Trigger): boolean => {
    const { renewal, certificate = [] } = trial.held.byBlock.get(source)?.[0]?.spec ?? {}
    const flags = (renewal?.paths ?? []).filter((path) => !certificate.includes(path))
    return (
      steered.has(source) && (attribute === undefined || [...(renewal?.steering ?? []), ...flags].includes(attribute))
    )
  }
  return trial.triggersOf(block)?.some(fires) ?? true
}

function leakedValues({ held, reach }: HoldTrial): Objection[] {
  return held.plan.relevant.flatMap(({ address, attribute }) => {
    const block = blockOf(address)
    const [cert] = reach.has(block) ? (held.byBlock.get(block) ?? []) : []
    return cert && attribute in (holdOf(cert)?.attributes ?? {})
      ? [
          {
            block,
            sideEffect: true,
            why: `something is computed from ${code(`${block}.${attribute}`)}, which it changes`,
          },
        ]
      : []
  })
}
