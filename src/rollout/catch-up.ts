// A root's part in the renewal of another root's certificate.
import { unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { changesInTheWay, foreignEntry, unexplainedSince, withOwed } from '../decide/other-roots.js'
import { toApply } from '../decide/owed.js'
import type { Estate, Lag } from '../estate/graph.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { Finding } from '../rules/finding.js'
import { tieFinding } from '../rules/run/renewal-tied.js'
import { plan, planFailure, type OpenRoot } from './open-root.js'
import { nameOfRoot } from './other-roots.js'
import type { Progress } from './renew.js'
import { cleanAll } from './root-report.js'
import { underPolicy } from './root.js'

/** Before it is issued: the changes of this root that could not be kept apart from a certificate's renewal. */
export function tiesIn(root: OpenRoot, { first }: Progress, source: Lag['source'], estate: Estate): Finding[] {
  const entry = foreignEntry(source, estate.provided(source))
  const ties = changesInTheWay(entry, first, root.history.journal).map(({ resource: { address }, arguments: names }) =>
    tieFinding({ address, kind: 'change', arguments: names, root: nameOfRoot(root) }, [source.address]),
  )
  return cleanAll(root, underPolicy(root, ties))
}

/** What this root can fetch of the newer certificates of others. */
export function sourcesToFetch(root: OpenRoot, estate: Estate): Lag['source'][] {
  return estate
    .lags()
    .filter((lag) => lag.root === nameOfRoot(root) && lag.looksUp)
    .map(({ source }) => source)
    .filter((source) => !estate.provided(source).some(({ stage }) => stage === 'unfinished'))
}

/** Adds those certificates to what the root has to finish. `isStale`: another root has applied since its plan. */
export async function catchUp(root: OpenRoot, progress: Progress, estate: Estate, isStale: boolean): Promise<Progress> {
  const { history, settings } = root
  const { first: before, choice } = progress
  const first = isStale ? await plan(root, "with the other roots' new certificates") : before
  if (first.plan.errored) throw planFailure(root, first)
  history.latest = first
  const arriving = sourcesToFetch(root, estate).map((source) => {
    const entry = foreignEntry(source, estate.provided(source))
    return { ...entry, owed: history.journal.find(({ address }) => address === entry.address)?.owed ?? [] }
  })
  const others = history.journal.filter((one) => !arriving.some(({ address }) => address === one.address))
  const journal = [...others, ...arriving]
  const baseline = isStale && !before.plan.errored ? before : undefined
  const owing = arriving
    .map((entry) => withOwed(entry, first, journal, baseline))
    .filter((one) => toApply(one).length > 0)
  history.journal = [...others, ...owing]
  if (!settings.options['dry-run']) for (const { address } of owing.flatMap(toApply)) history.notApplied.add(address)
  const unexplained = baseline ? unexplainedSince(baseline, first, journal) : []
  if (unexplained.length > 0) {
    const why = `${codeList(unexplained)} plans a change since the renewal, and is not known to be part of it. Run \`certgate apply\`.`
    history.events.push({ certificate: '', kind: 'unverified', why })
  }
  const toFinish = unique([...choice.toFinish, ...owing.map(({ address }) => address)])
  return {
    first,
    fresh: first,
    done: [],
    choice: { ...choice, toIssue: certsAt(addressesOf(choice.toIssue), first), toFinish },
  }
}
