import { failureOf, type Failure } from '../base/errors.js'
import { codeList, plural } from '../base/text.js'
import { failedUpdates, withUnsent } from '../decide/failed-updates.js'
import { readJournal } from '../inventory/journal.js'
import { realChanges } from '../inventory/select.js'
import { actionOf } from '../plan/changes.js'
import type { Diagnostic } from '../plan/diagnostic.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import type { OpenRoot, Planned } from './open-root.js'
import { changeFindings } from './other-roots.js'
import { underPolicy } from './root.js'

const CHECKED = Symbol('checked')

/** Only `gate` makes one, and `applyChecked` takes nothing else. The linter keeps every other file from applying. */
export interface CheckedPlan {
  readonly [CHECKED]: Planned
}

export interface Refusal {
  blocking: Finding[]
}

export interface Result {
  /** Empty if it succeeded. */
  errors: Diagnostic[]
  done: string[]
  failed: string[]
}

/** What the rules say of a plan that may be applied next. */
export function risksOf(root: OpenRoot, planned: Planned, issuedFirst?: ReadonlySet<string>): Finding[] {
  if (planned.plan.kind !== 'plan') return []
  const { keepOld = [] } = planned.options
  const given = { estate: root.history.estate, issuedFirst, keptForNow: new Set([...keepOld, ...(issuedFirst ?? [])]) }
  return changeFindings(root, planned, given).filter(({ rule, address }) => {
    // What is outside the targets plans nothing on purpose.
    if (rule === 'consumer-lags') return !planned.plan.partial || planned.plan.byId.get(address)?.change !== undefined
    return !(keepOld.includes(address) && (rule === 'revoke-while-served' || rule === 'delete-in-use'))
  })
}

/** Records findings, and returns those that stop the run: none, once the glass is broken. */
export function blockingAmong({ history, settings }: OpenRoot, findings: readonly Finding[]): Finding[] {
  // A later plan of the same change says the same thing better.
  const isRestated = (old: Finding): boolean =>
    findings.some(({ rule, address }) => rule === old.rule && address === old.address)
  history.findings = [...history.findings.filter((old) => !isRestated(old)), ...findings]
  const blocking = findings.filter(({ severity }) => severity === 'block')
  if (blocking.length > 0) history.breakGlass = settings.options['break-glass']
  return history.breakGlass ? [] : blocking
}

/** `more` are the findings that take more than this plan to see. */
export function gate(root: OpenRoot, planned: Planned, more: readonly Finding[] = []): CheckedPlan | Refusal {
  if (planned.plan.errored) throw root.tool.failure('plan-failed', 'The plan', planned.errors)
  const blocking = blockingAmong(root, [...underPolicy(root, more), ...risksOf(root, planned)])
  return blocking.length > 0 ? { blocking } : { [CHECKED]: planned }
}

export function blocked(findings: readonly Finding[]): Failure {
  const canWaive = findings.some(({ rule }) => rule !== 'plan-changed')
  return {
    reason: 'blocked',
    message: `Stopped by ${plural(findings.length, 'blocking finding')}: ${codeList(findings.map(({ rule }) => rule))}.`,
    remedy: `Fix the findings below${canWaive ? ', or waive them in .github/certgate.yml' : ''}. To apply anyway, pass \`--break-glass 'REASON'\`.`,
  }
}

/** Applies the very file that was checked. Throws only where the apply never began, or was cancelled. */
export async function applyChecked(root: OpenRoot, purpose: string, checked: CheckedPlan): Promise<Result> {
  const { history, tool } = root
  const planned = checked[CHECKED]
  const { journal, keepOld = [] } = planned.options
  history.latest = undefined
  const { errors, written, destroyed, failed } = await tool.apply(purpose, planned)
  const isDone = (resource: Resource): boolean =>
    (errors.length === 0 && keepOld.length === 0) ||
    ((['delete', 'forget'].includes(actionOf(resource)) ? destroyed : written).has(resource.address) &&
      !failed.has(resource.address))
  // What is kept on purpose, and the deposed objects above it, are not left undone.
  const changes = realChanges(planned).filter(({ deposed }) => !deposed || keepOld.length === 0)
  const done = changes.filter(isDone)
  for (const { id, address } of changes) {
    history.applied.delete(id)
    history.notApplied.add(address)
  }
  for (const resource of done) {
    history.applied.set(resource.id, resource)
    history.notApplied.delete(resource.address)
    history.failedUpdates.delete(resource.id)
  }
  const updates = failedUpdates(planned, failed)
  for (const resource of updates) history.failedUpdates.set(resource.id, resource)
  history.journal = withUnsent(history.journal, planned, { done, failed: updates })
  const failure = errors.length > 0 ? tool.failure('apply-failed', `The apply (${purpose})`, errors) : undefined
  if (failure && failureOf(failure).reason !== 'apply-failed') throw failure
  history.hasApplied = true
  history.moves = []
  if (journal) history.stored = readJournal(journal)
  return { errors, done: done.map(({ address }) => address), failed: [...failed] }
}

/** For a plan that only keeps the state in order. Returns whether it was applied. */
export async function applyIfQuiet(root: OpenRoot, purpose: string, planned: Planned): Promise<boolean> {
  if (planned.plan.errored || realChanges(planned).length > 0) return false
  return (await applyChecked(root, purpose, { [CHECKED]: planned })).errors.length === 0
}
