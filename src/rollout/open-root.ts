import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { unique } from '../base/collections.js'
import type { CertgateError } from '../base/errors.js'
import type { Event } from '../decide/events.js'
import { withoutFailedUpdates } from '../decide/failed-updates.js'
import { withoutRefresh } from '../decide/hold.js'
import type { Abilities } from '../decide/issue-order.js'
import { withheldOutputs } from '../decide/key-change.js'
import type { RootFacts } from '../estate/facts.js'
import type { Estate, Lag, Place } from '../estate/graph.js'
import { writeJournal, type Journal } from '../inventory/journal.js'
import type { Snapshot } from '../inventory/types.js'
import { JOURNAL, combined, type PlanOptions } from '../plan/options.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import { canWriteBeside } from '../source/overrides.js'
import { checkIsRoot } from '../source/root-check.js'
import { usesTerragrunt } from '../source/terragrunt.js'
import { Terraform, type Host } from '../terraform/terraform.js'
import { Terragrunt } from '../terraform/terragrunt.js'
import type { SavedPlan, Tool } from '../terraform/tool.js'
import { clean, snapshotOf, type Root } from './root.js'

/** A saved plan, and what is in it. */
export interface Planned extends Snapshot, SavedPlan {}

/** What one command has done to one root so far. */
export interface History {
  events: Event[]
  findings: Finding[]
  /** By id, as last applied. */
  applied: Map<string, Resource>
  notApplied: Set<string>
  /** By id, as planned. */
  failedUpdates: Map<string, Resource>
  breakGlass?: string
  /** Whether the state has been written. */
  hasApplied?: boolean
  /** The journal as it should be, and as it is in the state. */
  journal: Journal
  stored: Journal
  /** Both ends of each pending `moved` block. */
  moves: string[]
  /** The root as last seen. Undefined from an apply until it is read again. */
  latest?: Snapshot
  /** The other listed roots, once they have been read. */
  estate?: Estate
  /** The resources of other roots that this run may have left with one of its old certificates. */
  mayLag?: Place[]
  /** The private keys that it has, and that other roots have replaced. */
  oldKeys: { key: string; source: Lag['source'] }[]
}

/** A root after `init`. */
export interface OpenRoot extends Root {
  tool: Tool
  say: (line: string) => void
  signal: AbortSignal
  /** Part of each of its plans. A plan with targets of its own replaces these. */
  base: PlanOptions
  history: History
  /** Joins the root's facts to those of every other listed root. Undefined where there is none. */
  readOthers?: (own: RootFacts) => Promise<Estate>
}

export async function openRoot(root: Root, host: Host, log: (line: string) => void): Promise<OpenRoot> {
  checkIsRoot(root.place, root.settings)
  const say = (line: string): void => {
    log(clean(root, line))
  }
  const tool = new (usesTerragrunt(root.place) ? Terragrunt : Terraform)(root.place, root.sources, host, say)
  await tool.init()
  const history = {
    events: [],
    findings: [],
    applied: new Map(),
    notApplied: new Set<string>(),
    failedUpdates: new Map(),
    journal: [],
    stored: [],
    moves: [],
    oldKeys: [],
  }
  return { ...root, tool, say, signal: host.signal, base: {}, history }
}

export function withOptions(root: OpenRoot, options: PlanOptions): OpenRoot {
  return { ...root, base: combined(root.base, options) }
}

/** The root as it is planned where a refresh cannot be had. `refreshed` is a plan that tried one. */
export function withNoRefresh(root: OpenRoot, refreshed: Snapshot): OpenRoot {
  const exists = (path: string): boolean => existsSync(resolve(root.sources.directory, path))
  return withOptions(root, withoutRefresh(refreshed, exists))
}

export async function plan(
  root: OpenRoot,
  purpose: string,
  given: PlanOptions = {},
  intent?: Snapshot,
): Promise<Planned> {
  const { base, history, tool } = root
  const options = given.refreshOnly ? given : combined(given.targets ? { ...base, excludes: [] } : base, given)
  // Any `-target` fails unless it also covers every pending move.
  const targets = options.targets && unique([...options.targets, ...history.moves])
  const withheld = options.keepOutputs ?? withheldOutputs(history.journal)
  const keepOutputs =
    withheld.length > 0 && (await abilitiesOf(root)).canAddResource(JOURNAL)
      ? withheld.filter((name) => root.sources.module().outputs.has(name))
      : []
  const saved = await tool.plan(purpose, { ...options, targets, keepOutputs })
  const moves = saved.plan.resources.flatMap(({ address, change }) =>
    change?.movedFrom ? [change.movedFrom, address] : [],
  )
  history.moves = unique([...history.moves, ...moves])
  return { ...snapshotOf(root, saved.plan, intent), ...saved }
}

export function planFailure({ tool }: OpenRoot, { errors }: Planned): CertgateError {
  return tool.failure('plan-failed', 'The plan', errors)
}

/** Takes note of how the root is now. What a plan would change says nothing of that, and is dropped. */
export function see(root: OpenRoot, { plan: seen }: Pick<Snapshot, 'plan'>, intent: Snapshot): Snapshot {
  const resources = seen.resources
    .filter(({ before, recorded }) => before ?? recorded)
    .map((one) => ({ ...one, change: undefined }))
  const byId = new Map(resources.map((resource) => [resource.id, resource]))
  const state = { ...seen, kind: 'state' as const, partial: false, configuration: undefined, resources, byId }
  return (root.history.latest = snapshotOf(root, state, intent))
}

export async function readState(root: OpenRoot, intent: Snapshot): Promise<Snapshot> {
  const { history, tool } = root
  return history.latest ?? see(root, { plan: withoutFailedUpdates(await tool.state(), history.failedUpdates) }, intent)
}

export function canOverride({ sources }: Root, block: string): boolean {
  // An override replaces the user's `ignore_changes`, so that has to be read and carried over.
  return canWriteBeside(block, sources) && sources.lifecycleList(block, 'ignore_changes') !== undefined
}

export async function abilitiesOf(root: OpenRoot): Promise<Abilities> {
  const hasTerraformData = await root.tool.supports('terraform_data')
  return {
    canOverride: (block) => canOverride(root, block),
    canAddResource: (block) => hasTerraformData && canWriteBeside(block, root.sources),
  }
}

/** What makes a plan keep the journal in the state, or write it there. */
export function withJournal({ history }: OpenRoot, { canAddResource }: Abilities): PlanOptions {
  return canAddResource(JOURNAL) ? { journal: writeJournal(history.journal) } : {}
}
