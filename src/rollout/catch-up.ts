// A root's part in the renewal of another root's certificate.
import { unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { goingAtOnce } from '../decide/deferral.js'
import { changesInTheWay, foreignEntry, nameOf, unexplainedSince, withOwed } from '../decide/other-roots.js'
import { outputsInTheWay, outputsMadeOf } from '../decide/outputs.js'
import { toApply } from '../decide/owed.js'
import { instancesOf } from '../decide/sources.js'
import { only } from '../decide/targets.js'
import type { Estate, Lag } from '../estate/graph.js'
import { followsItsCa } from '../inventory/authorities.js'
import type { JournalEntry } from '../inventory/journal.js'
import { holdersOf } from '../inventory/keys.js'
import { addressesOf, certsAt, realChanges } from '../inventory/select.js'
import type { Finding } from '../rules/finding.js'
import { tieFinding } from '../rules/run/renewal-tied.js'
import { applyIfQuiet } from './gate.js'
import { abilitiesOf, plan, planFailure, withJournal, type OpenRoot } from './open-root.js'
import { nameOfRoot } from './other-roots.js'
import type { Progress } from './renew.js'
import { cleanAll } from './root-report.js'
import { clean, underPolicy } from './root.js'
import { planToVerify } from './verify.js'

/** Before it is issued: the changes of this root that could not be kept apart from a certificate's renewal. */
export function tiesIn(root: OpenRoot, { first }: Progress, source: Lag['source'], estate: Estate): Finding[] {
  const entry = foreignEntry(source, estate.provided(source))
  // Those of a root that is behind already change for the certificate's sake.
  const outputs = lagsOf(root, estate).length > 0 ? [] : outputsInTheWay(entry, first)
  const ties = [
    ...changesInTheWay(entry, first, root.history.journal),
    ...outputs.map(({ user }) => ({ resource: user, arguments: [] })),
  ].map(({ resource: { address }, arguments: names }) =>
    tieFinding({ address, kind: 'change', arguments: names, root: { ...root.place, name: nameOfRoot(root) } }, [
      source.address,
    ]),
  )
  return cleanAll(root, underPolicy(root, ties))
}

function lagsOf(root: OpenRoot, estate: Estate): Lag[] {
  return estate.lags().filter((lag) => lag.root === nameOfRoot(root))
}

/** A due copy is not this root's to renew where another root issues it. */
export function leaveToTheirRoots(root: OpenRoot, estate: Estate): void {
  const uses = estate.roots.get(nameOfRoot(root))?.uses ?? []
  const theirs = uses.filter((use) => estate.isProvided(use)).flatMap(({ addresses }) => addresses)
  root.history.events = root.history.events.filter(
    ({ kind, certificate }) => kind !== 'unrenewable' || !theirs.includes(clean(root, certificate)),
  )
}

/** What this root can fetch of the newer certificates of others. */
export function sourcesToFetch(root: OpenRoot, estate: Estate): Lag['source'][] {
  const behind = lagsOf(root, estate).filter(({ looksUp }) => looksUp)
  const sources = [...behind, ...root.history.oldKeys].map(({ source }) => source)
  return [...new Map(sources.map((source) => [nameOf(source), source])).values()].filter(
    (source) => !estate.provided(source).some(({ stage }) => stage === 'unfinished'),
  )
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
  const behindOf = ({ address }: JournalEntry): string[] => [
    ...lagsOf(root, estate).flatMap((lag) =>
      nameOf(lag.source) === address && lag.certainty === 'yes' ? lag.addresses : [],
    ),
    ...history.oldKeys
      .flatMap(({ key, source }) => (nameOf(source) === address ? holdersOf(key, first) : []))
      .map((holder) => holder.address),
  ]
  const owing = arriving
    .map((entry) => withOwed(entry, first, { journal, before: baseline, behind: behindOf(entry) }))
    .filter(({ owed }) => owed.length > 0)
  history.journal = [...others, ...owing]
  if (!settings.options['dry-run']) for (const { address } of owing.flatMap(toApply)) history.notApplied.add(address)
  const unexplained = baseline ? unexplainedSince(baseline, first, journal) : []
  if (unexplained.length > 0) {
    const why = `${codeList(unexplained)} plans a change since the renewal, and is not known to be part of it. Run \`certgate apply\`.`
    history.events.push({ certificate: '', kind: 'unverified', why })
  }
  const arrived = owing.map(({ address }) => address)
  history.events.push(...goingAtOnce(arrived, settings.config, first.now, 'the certificate is already issued'))
  // A CA has arrived when what it signs here is signed anew, which waits for nothing, as in the CA's own root.
  const signed = addressesOf(
    certsAt(
      owing.flatMap(toApply).map(({ address }) => address),
      first,
    ).filter(followsItsCa),
  )
  history.events = history.events.filter(({ certificate }) => !signed.includes(certificate))
  const toFinish = unique([...choice.toFinish, ...arrived])
  return {
    ...progress,
    first,
    fresh: first,
    done: [],
    unexplained,
    choice: { ...choice, toIssue: certsAt(unique([...addressesOf(choice.toIssue), ...signed]), first), toFinish },
  }
}

/** Records the outputs that hand those certificates on with no resource in between, for the roots that read them. */
export async function handOn(root: OpenRoot, progress: Progress, estate: Estate): Promise<Progress> {
  const { history, settings } = root
  const { fresh, first, done, choice } = progress
  const handed = sourcesToFetch(root, estate)
    .map((source) => foreignEntry(source, estate.provided(source)))
    .filter(({ address }) => done.includes(address) || !choice.toFinish.includes(address))
    .map((entry) => ({ entry, outputs: outputsMadeOf(entry, fresh) }))
    .filter((one) => one.outputs.length > 0)
  const outputs = handed.flatMap((one) => one.outputs)
  if (outputs.length === 0 || settings.options['dry-run']) return progress
  const sources = outputs.map(({ inputs }) => inputs.targets.flatMap(({ block }) => instancesOf(block, fresh)))
  const changing = realChanges(fresh).map(({ address }) => address)
  // No target reaches an output that is made of variables alone, as a unit's may be.
  const canTarget = sources.every((some) => some.length > 0)
  const isAlone = fresh.plan.changedOutputs.every((name) => outputs.some((one) => one.name === name))
  if (!canTarget && (changing.length > 0 || !isAlone)) return progress
  const wanted = sources.flat().map(({ address }) => address)
  const options = canTarget ? only(fresh, wanted, changing, () => false) : withJournal(root, await abilitiesOf(root))
  if (!(await applyIfQuiet(root, 'record outputs', await plan(root, 'to record outputs', options, first))))
    return progress
  const after = (await planToVerify(root, first, [''])) ?? fresh
  for (const { entry, outputs: own } of handed) {
    if (done.includes(entry.address) || outputsMadeOf(entry, after).length > 0) continue
    const addresses = own.map(({ user }) => user.address)
    history.events.push({ certificate: entry.address, kind: 'deployed', addresses })
    history.events.push({ certificate: entry.address, kind: 'verified' })
  }
  return { ...progress, fresh: after }
}
