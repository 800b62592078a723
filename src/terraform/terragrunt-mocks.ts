// Which dependencies give a unit `mock_outputs`. Terragrunt warns of some of the ways, and is silent on the others.
import { basename, dirname } from 'node:path'
import { isRecord, unique } from '../base/collections.js'
import { UNIT_FILE } from '../source/terragrunt-functions.js'
import type { Unit } from '../source/unit.js'
import { folderOf, type Rendered, type RenderedDependency } from './terragrunt-config.js'
import type { MockWarning } from './terragrunt-log.js'

function namesOf(rendered: Rendered, test: (one: RenderedDependency, name: string) => boolean): string[] {
  return Object.entries(rendered.dependency).flatMap(([name, one]) => (test(one, name) ? name : []))
}

/** Undefined: any of them may be. */
function outputsRead(name: string, unit: Unit): string[] | undefined {
  const blocks = unit.dependencies.filter((one) => one.name === name)
  return blocks.length === 1 ? blocks[0]?.outputs : undefined
}

function isRead(name: string, unit: Unit): boolean {
  return outputsRead(name, unit)?.length !== 0
}

/** Those that Terragrunt warned of, and those that are disabled. */
export function mockedWholly(warnings: readonly MockWarning[], rendered: Rendered, unit: Unit): string[] {
  // What a dependency is given does not change the outputs in its state.
  const ours = warnings.filter(
    ({ dependent }) =>
      basename(dependent) !== UNIT_FILE ||
      unit.files.some(({ path }) => path === dependent) ||
      dirname(dependent) === unit.directory,
  )
  const warned = ours.flatMap(({ dependency }) => {
    const names = namesOf(rendered, (one) => folderOf(one, unit.directory) === dirname(dependency))
    return names.length > 0 ? names : basename(dirname(dependency))
  })
  const disabled = namesOf(rendered, (one) => !one.enabled && Boolean(one.mock_outputs))
  return unique([...warned, ...disabled]).filter((name) => isRead(name, unit))
}

/** Whether one has no outputs, and no `mock_outputs` that every command may use. */
export function lacksOutputs(warnings: readonly MockWarning[], rendered: Rendered, unit: string): boolean {
  return Object.values(rendered.dependency).some(
    (one) =>
      !one.skip &&
      (!one.mock_outputs || one.mock_outputs_allowed_terraform_commands.length > 0) &&
      warnings.some(({ dependency }) => dirname(dependency) === folderOf(one, unit)),
  )
}

function strategyOf(one: RenderedDependency): string {
  return one.mock_outputs_merge_strategy_with_state ?? (one.mock_outputs_merge_with_state ? 'shallow' : 'no_merge')
}

/** Those whose `mock_outputs` fill the gaps in their real outputs. */
export function merging(rendered: Rendered, unit: Unit): string[] {
  return namesOf(rendered, (one, name) => {
    const commands = one.mock_outputs_allowed_terraform_commands
    const inPlans = commands.length === 0 || commands.includes('plan')
    return (
      one.enabled &&
      !one.skip &&
      Boolean(one.mock_outputs) &&
      strategyOf(one) !== 'no_merge' &&
      inPlans &&
      isRead(name, unit)
    )
  })
}

/** Those of `merging` that have such a gap in what the unit reads. `real` has their outputs, by name. */
export function mockedInPart(real: Record<string, unknown>, rendered: Rendered, unit: Unit): string[] {
  const names = merging(rendered, unit)
  return namesOf(rendered, (one, name) => {
    const read = Object.entries(one.mock_outputs ?? {}).filter(
      ([key]) => outputsRead(name, unit)?.includes(key) ?? true,
    )
    return names.includes(name) && hasGap(real[name] ?? {}, Object.fromEntries(read), strategyOf(one) !== 'shallow')
  })
}

function hasGap(real: unknown, mock: unknown, deep: boolean): boolean {
  if (!isRecord(mock) || !isRecord(real)) return false
  return Object.entries(mock).some(([key, inner]) => !(key in real) || (deep && hasGap(real[key] ?? {}, inner, deep)))
}
