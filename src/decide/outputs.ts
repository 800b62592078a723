import { outputsOf, variablesOf, type Output } from '../estate/lookups.js'
import type { JournalEntry } from '../inventory/journal.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { isChanging } from '../plan/changes.js'
import { isNewInEveryPlan, type Inputs } from '../plan/inputs.js'
import { isMadeAsBefore } from './by-value.js'
import { holdOf } from './hold.js'
import { halfReplaced, withheldOutputs } from './key-change.js'
import { toApply } from './owed.js'
import { reachOf } from './reach.js'
import { instancesOf, valueOf } from './sources.js'
import type { Baseline } from './unrelated-changes.js'

/**
 * The outputs that applying a renewal would record, and that have a change of their own. A targeted apply records every
 * output whose resources it plans, and other roots would then take that change for a part of the renewal.
 */
export function outputsTiedTo(entry: JournalEntry, whole: Snapshot, baseline: Baseline | undefined): string[] {
  const { graph, plan } = whole
  const renewed = new Set([entry, ...toApply(entry)].map(({ address }) => blockOf(address)))
  // Every plan changes those that have yet to get a new key.
  const waiting = withheldOutputs([...whole.journal, ...halfReplaced([entry], whole)])
  return plan.changedOutputs.filter((name) => {
    const inputs = graph.inputsOfOutput(name)
    const { targets } = inputs
    const [before, isRemoved] = [plan.outputsBefore[name], plan.removedOutputs.includes(name)]
    if (before === undefined || isRemoved || !targets.some(({ block }) => renewed.has(block))) return false
    if (isNewInEveryPlan(inputs)) return false
    if (baseline && !waiting.includes(name) && isPlannedAsItIs(inputs, baseline))
      return baseline.snapshot.plan.changedOutputs.includes(name)
    // One that waits for a change of the release is not recorded.
    const others = targets.filter(({ block }) => !renewed.has(block)).flatMap(({ block }) => instancesOf(block, whole))
    return !others.some(isChanging) && isMadeDifferently(name, whole)
  })
}

/** Whether an output that the plan changes is new, or is plainly no longer made of the same constants and variables. */
export function isMadeDifferently(name: string, whole: Snapshot): boolean {
  const { graph, plan } = whole
  const [inputs, before] = [graph.inputsOfOutput(name), plan.outputsBefore[name]]
  const oldValues = inputs.targets.flatMap(({ block, attribute }) =>
    instancesOf(block, whole).map((resource) => valueOf({ resource, attribute }, 'before')),
  )
  const differs = (some: Inputs): boolean => {
    const variables = some.variables.map((one) => variablesOf(plan)[one])
    return isMadeAsBefore(before, some, { variables, oldValues, keys: [] }) === 'no'
  }
  // What its own expression spells out stands in the value, however the rest is made.
  const expressions = inputs.expressions.slice(0, 1)
  const variables = inputs.variables.filter((one) => expressions[0]?.references.includes(`var.${one}`))
  return before === undefined || differs(inputs) || differs({ ...inputs, expressions, variables })
}

/** The outputs that the plan changes, and that wait for no resource. */
function readyOutputs(planned: Snapshot): Output[] {
  const waits = ({ targets }: Inputs): boolean =>
    targets.some(({ block }) => instancesOf(block, planned).some(isChanging))
  return outputsOf(planned).filter(({ user, inputs }) => user.before && !isNewInEveryPlan(inputs) && !waits(inputs))
}

/** Those of them that are made of another root's certificate. */
export function outputsMadeOf(entry: JournalEntry, planned: Snapshot): Output[] {
  const reach = reachOf([], planned, [entry])
  return readyOutputs(planned).filter(({ user, inputs }) => reach(user, [inputs]).certificates.length > 0)
}

/** Before another root's certificate is issued: the outputs whose own change deploying it here would record. */
export function outputsInTheWay(entry: JournalEntry, planned: Snapshot): Output[] {
  const { graph, plan } = planned
  const ready = readyOutputs(planned)
  if (ready.length === 0) return []
  const reach = reachOf([], planned, [entry])
  const blocks = [
    ...plan.resources.filter((user) => reach(user, graph.allInputsOf(user.block)).certificates.length > 0),
    ...outputsOf(planned).flatMap(({ user, inputs }) =>
      reach(user, [inputs]).certificates.length > 0 ? inputs.targets : [],
    ),
  ].map(({ block }) => block)
  const targeted = new Set([...blocks, ...graph.above(blocks)])
  return ready.filter(
    ({ inputs: { targets } }) => targets.length > 0 && targets.every(({ block }) => targeted.has(block)),
  )
}

/** Whether the plan without the renewal has all that these inputs refer to, and changes none of it. */
function isPlannedAsItIs({ targets }: Inputs, { snapshot, changes, volatile }: Baseline): boolean {
  return targets.every(({ block, attribute }) =>
    instancesOf(block, snapshot).every((resource) => {
      const cert = snapshot.byAddress.get(resource.id)
      const postponed = Object.keys((cert && holdOf(cert)?.attributes) ?? {})
      const isDisturbed =
        isChanging(resource) && (!attribute || postponed.includes(attribute) || changes.has(resource.id))
      return resource.mode === 'data' ? !volatile.has(block) : resource.change !== undefined && !isDisturbed
    }),
  )
}
