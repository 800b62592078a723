import { unique } from '../base/collections.js'
import { failureOf } from '../base/errors.js'
import { hasOldToKeep } from '../decide/issue-order.js'
import { attemptFailed, certificatesWith } from '../decide/outcome.js'
import { servingOf } from '../decide/serving.js'
import { exists } from '../inventory/changes.js'
import { certsAt } from '../inventory/select.js'
import type { Snapshot } from '../inventory/types.js'
import { JOURNAL } from '../plan/options.js'
import { headlineOf, retryCommand, type Invocation } from '../report/headline.js'
import type { Rollout } from '../report/report.js'
import { cancelled } from '../terraform/process.js'
import { readState, type OpenRoot, type Planned } from './open-root.js'
import { saveJournal } from './resume.js'

/** Runs a step. What it throws is the failure of those certificates that have no last word yet, or else of the root. */
export async function attempt(
  { history }: OpenRoot,
  certificates: readonly string[],
  step: () => Promise<void>,
): Promise<void> {
  try {
    await step()
  } catch (thrown) {
    const ended = (['failed', 'rejected', 'verified'] as const).flatMap((kind) =>
      certificatesWith(kind, history.events),
    )
    const open = certificates.filter((address) => !ended.includes(address))
    for (const certificate of open.length > 0 ? open : [''])
      history.events.push({ certificate, kind: 'failed', failure: failureOf(thrown) })
  }
}

/** Leaves the journal as it should be, and says what the run did. `troubled` get a word on what is served now. */
export async function conclude(
  root: OpenRoot,
  first: Planned,
  troubled: readonly string[],
): Promise<{ state: Snapshot; rollout: Rollout }> {
  const { history, settings, signal } = root
  const { events } = history

  await attempt(root, [], async () => {
    if (signal.aborted) throw cancelled()
    const mayWrite = !settings.options['dry-run'] && (history.hasApplied || history.journal.length === 0)
    if (mayWrite && !(await saveJournal(root, first)))
      events.push({
        certificate: '',
        kind: 'unverified',
        why: `\`${JOURNAL}\` in the state could not be updated. The next run does that.`,
      })
  })
  const state = signal.aborted ? history.latest : await readState(root, first).catch(() => undefined)
  for (const { address: certificate } of history.journal)
    if (state && hasOldToKeep(certificate, state)) events.push({ certificate, kind: 'old-kept' })
  const applied = [...new Set([...history.applied.values()].map(({ address }) => address))]
  const notApplied = [...history.notApplied]
  const owed = history.journal
    .flatMap((entry) => entry.owed.map(({ address }) => address))
    .filter((address) => !applied.includes(address))
  const serving = certsAt(troubled, first)
    .filter(exists)
    .slice(0, 10)
    .map((cert) => servingOf(cert, first, state, unique([...notApplied, ...owed])))
  const hasFailed = events.some(({ kind }) => kind === 'failed' || kind === 'rejected')
  const deferred = events.flatMap((event) =>
    event.kind === 'deferred' ? { address: event.certificate, until: event.until, reason: event.reason } : [],
  )
  const rollout = {
    headline: headlineOf(events, serving, Date.now()),
    applied,
    notApplied,
    held: certificatesWith('held', events),
    issued: certificatesWith('issued', events),
    deferred: deferred.length > 0 ? deferred : undefined,
    attemptFailed: attemptFailed(events) || undefined,
    breakGlass: history.breakGlass,
    retry: hasFailed ? retryCommand(invocationOf(root)) : undefined,
  }
  return { state: { ...(state ?? first), journal: history.journal }, rollout }
}

/** What was named may be in any of the selected roots, so its command is for all of them again. */
function invocationOf({ place, settings: { options }, readOthers }: OpenRoot): Invocation {
  const { command, certificates, workspace, environment } = options
  const selection = { path: options['working-directory'], workspace, environment, varFiles: options['var-file'] }
  const where = certificates.length > 0 && readOthers ? { ...selection, tool: options.tool } : place
  return { ...where, command, certificates, newKey: options['new-key'] }
}
