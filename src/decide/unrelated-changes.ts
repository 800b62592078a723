import { unique } from '../base/collections.js'
import { wasIssued, type Journal } from '../inventory/journal.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { isChanging } from '../plan/changes.js'
import { looksAlike, volatileIn } from '../plan/compare.js'
import type { Resource } from '../plan/types.js'
import type { Question } from './argument-causes.js'
import { readsFiles } from './by-value.js'
import { explainChanges, isFileOnRunner } from './causes.js'
import { isLostConsumer } from './lost.js'
import { byJournal } from './owed.js'
import { type Change } from './reason.js'
import { instancesOf, likelyAmong } from './sources.js'
import { isOmitted, type Omission } from './targets.js'

/** A plan of the root without some renewals. It shows which changes are not theirs. */
export interface Baseline {
  snapshot: Snapshot
  /** What it did not plan, and so says nothing of. */
  omission: Omission
  changes: ReadonlyMap<string, Change>
  volatile: ReadonlySet<string>
}

/** All that is known of a root's renewals, beside the plan in hand. */
export interface Evidence {
  /** The certificates that the plan renews. */
  renewing?: readonly string[]
  /** Whoever names a certificate means it as it is configured now. */
  named?: readonly string[]
  journal: Journal
  baseline?: Baseline
}

/** `evidence.renewing` are the certificates that even this plan renews. */
export function baselineOf(snapshot: Snapshot, omission: Omission, full: Snapshot, evidence: Evidence): Baseline {
  const volatile = new Set(volatileIn(snapshot.plan, full.plan))
  const changes = explain(snapshot, { ...evidence, baseline: undefined }, { volatile, full })
  return { snapshot, omission, volatile, changes: new Map(changes.map((change) => [change.resource.id, change])) }
}

/** Each change of a plan with its cause: from the graph, and then from the baseline and the journal, which know better. */
export function changesOf(snapshot: Snapshot, evidence: Evidence): Change[] {
  const changes = explain(snapshot, evidence, { volatile: evidence.baseline?.volatile })
  const certificates = [...(evidence.renewing ?? []), ...issuedIn(snapshot, evidence.journal)]
  const ours = certificates.flatMap((address) => snapshot.plan.byId.get(address) ?? [])
  return changes.map((change) => {
    if (change.certificates.length > 0 || !mayFollow(change, evidence.baseline)) return change
    const above = snapshot.graph.above([change.resource.block])
    const isLate = readsNewFile(change, snapshot, evidence.baseline)
    const candidates = ours.filter(({ address }) => isLate || above.has(blockOf(address)))
    // An instance goes with the certificate of its own key, even where only another of the block is renewed.
    const siblings = candidates.flatMap(({ block }) => instancesOf(block, snapshot))
    const likely = likelyAmong(unique([...candidates, ...siblings]), change.resource, true, snapshot).filter((one) =>
      candidates.includes(one),
    )
    const fromOthers = evidence.journal.filter(
      ({ address, marks, owed }) =>
        marks &&
        [
          ...owed.map((one) => blockOf(one.address)),
          ...changes.filter((one) => one.certificates.includes(address)).map((one) => one.resource.block),
        ].some((block) => above.has(block)),
    )
    return { ...change, certificates: unique([...likely, ...fromOthers].map(({ address }) => address)) }
  })
}

/** No argument leads to a certificate, but it may read a file that one was written to. */
function mayFollow({ resource, other }: Change, baseline: Baseline | undefined): boolean {
  if (other === 'recurring') return !resource.deposed && !isFileOnRunner(resource)
  const without = baseline?.snapshot.plan.byId.get(resource.id)
  return other === 'nothing' || (without !== undefined && isChanging(without) && !looksAlike(resource, without))
}

/** A function such as `filesha1` takes a path, which gives no dependency. Only the renewal can have changed that file. */
function readsNewFile({ resource, other }: Change, { graph }: Snapshot, baseline: Baseline | undefined): boolean {
  const isNew = other === 'nothing' && baseline !== undefined && tells(baseline, resource)
  return isNew && graph.allInputsOf(resource.block).some(({ expressions }) => readsFiles(expressions))
}

export function issuedIn({ byAddress }: Snapshot, journal: Journal): string[] {
  return journal.filter((entry) => wasIssued(entry, byAddress.get(entry.address))).map(({ address }) => address)
}

function explain(snapshot: Snapshot, evidence: Evidence, more: Pick<Question, 'volatile' | 'full'>): Change[] {
  const { renewing = [], named = [], journal, baseline } = evidence
  const issued = issuedIn(snapshot, journal)
  // These were begun by something that no later plan shows.
  const begun = journal.filter(({ rotating, newKey }) => rotating || newKey).map(({ address }) => address)
  const started = journal.filter(({ address }) => begun.includes(address) || issued.includes(address))
  const correct = (found: Change): Change => {
    const { resource } = found
    if (named.includes(resource.id) || (begun.includes(resource.id) && !issued.includes(resource.id)))
      return { ...found, other: 'nothing' }
    if (isLostConsumer(resource, snapshot, renewing)) return { ...found, other: 'nothing' }
    const change = started.reduce((known, entry) => byJournal(known, entry, snapshot), found)
    if (!baseline || !tells(baseline, resource)) return change
    const without = baseline.changes.get(resource.id)
    return { ...change, other: without?.other ?? 'nothing', arguments: without?.arguments ?? [] }
  }
  return explainChanges(snapshot, { renewing, issued, journal, ...more, correct })
}

/** What is tainted or deposed is changed in any plan, whoever left it so. */
function tells({ omission }: Baseline, resource: Resource): boolean {
  return resource.mode === 'managed' && !resource.tainted && !resource.deposed && !isOmitted(resource, omission)
}
