import { failureOf } from '../base/errors.js'
import { code, codeList, sentence } from '../base/text.js'
import { holding } from '../decide/hold.js'
import { hasOldToKeep } from '../decide/issue-order.js'
import { doubtsAboutKey, fateOfOld } from '../decide/key-checks.js'
import { deployedFor } from '../decide/outcome.js'
import { asDeployed, remaining, toApply } from '../decide/owed.js'
import { deposedAbove, everythingBut, omitting, only } from '../decide/targets.js'
import { changesOf, type Evidence } from '../decide/unrelated-changes.js'
import { downstream, isIssuing } from '../inventory/changes.js'
import { addressesOf, certsAt, realChanges } from '../inventory/select.js'
import type { Snapshot } from '../inventory/types.js'
import { isChanging } from '../plan/changes.js'
import { cameBack } from '../plan/compare.js'
import type { Resource } from '../plan/types.js'
import { unreadFindings } from '../rules/estate/root-unread.js'
import type { Finding } from '../rules/finding.js'
import { cureFor, makeThemFollow, stateOf } from '../rules/left-behind.js'
import type { Handshake } from '../rules/rule.js'
import { comesBack } from '../rules/run/not-converging.js'
import { expectedAt, servesCurrent } from '../rules/shared/endpoints.js'
import { placesNamed } from '../rules/shared/wording.js'
import { notDeployed } from '../rules/state/not-deployed.js'
import { stillDue } from './deploy.js'
import { factsOf } from './facts.js'
import { applyChecked, blocked, gate } from './gate.js'
import { plan, planFailure, readState, see, type OpenRoot, type Planned } from './open-root.js'
import { lagsBehind, nameOfRoot, stillOnOldKey } from './other-roots.js'
import { probe } from './probe.js'
import { check, clean, underPolicy } from './root.js'

/** A fresh plan of all but what is still due, and `unreachable`. Where it fails, the certificates are not verified. */
export async function planToVerify(
  root: OpenRoot,
  whole: Planned,
  certificates: readonly string[],
  unreachable: readonly string[] = [],
): Promise<Planned | undefined> {
  const omitted = [...stillDue(root, whole, await readState(root, whole)), ...unreachable]
  const options = omitted.length > 0 ? everythingBut(whole, omitting(whole, omitted)) : {}
  const { targets, excludes } = root.base
  const fresh = await plan({ ...root, base: { targets, excludes } }, 'to verify', options, whole)
  if (!fresh.plan.errored) {
    see(root, fresh, whole)
    return fresh
  }
  const why = planFailure(root, fresh).message
  for (const certificate of certificates) root.history.events.push({ certificate, kind: 'unverified', why })
  return undefined
}

/** Fails the certificates for which a change is back after it was applied. Returns whether none is, or all are waived. */
export function converges(root: OpenRoot, fresh: Snapshot, certificate: string, back: readonly Resource[]): boolean {
  const findings = underPolicy(
    root,
    back.map((resource) => comesBack(resource, fresh)),
  )
  root.history.findings.push(...findings)
  const stuck = findings.filter(({ severity }) => severity === 'block').map(({ address }) => address)
  if (stuck.length === 0) return true
  const message = `A fresh plan still changes ${codeList(stuck)}.`
  root.history.events.push({
    certificate,
    kind: 'failed',
    failure: { reason: 'not-converging', message, remedy: 'See the `not-converging` finding.' },
  })
  return false
}

/** Brings the journal up to date with a fresh plan. Returns the certificates that need another round, and those that are done. */
export function compareWithJournal(
  root: OpenRoot,
  fresh: Planned,
  certificates: readonly string[],
  evidence: Evidence,
  isLastRound: boolean,
): { again: string[]; done: string[] } {
  const { history } = root
  const changes = changesOf(fresh, { ...evidence, renewing: [], journal: history.journal })
  const [again, done]: [string[], string[]] = [[], []]
  history.journal = history.journal.map((entry) => {
    const { address } = entry
    if (!certificates.includes(address)) return entry
    const left = remaining(entry, changes, fresh, deployedFor(address, history.events))
    const isBack = ({ resource, other }: (typeof changes)[number]): boolean => {
      const applied = history.applied.get(resource.id)
      const recurs = other === 'recurring' && resource.before !== undefined
      return isLastRound || (applied !== undefined && !recurs && cameBack(resource, applied))
    }
    const owed = changes.filter(({ resource }) => toApply(left).some((one) => one.address === resource.id))
    const back = [...certsAt([address], fresh).filter(isIssuing), ...owed.filter(isBack)].map(
      ({ resource }) => resource,
    )
    if (!converges(root, fresh, address, back)) return left
    const isDone = back.length > 0 || toApply(left).length === 0
    ;(isDone ? done : again).push(address)
    return isDone ? asDeployed(left) : left
  })
  return { again, done }
}

/**
 * For certificates of which no plan has anything left: asks the endpoints and the state whether all have the new one,
 * and only then lets the old one go. `waitFor` are further resources whose endpoints are given time.
 */
export async function verify(
  root: OpenRoot,
  fresh: Planned,
  certificates: readonly string[],
  waitFor: readonly string[] = [],
): Promise<Handshake[]> {
  const { history, settings, signal } = root
  const state = { ...(await readState(root, fresh)), journal: history.journal }
  const deployedOf = (certificate: string): string[] => deployedFor(certificate, history.events)
  const own = certificates.filter((address) => state.byAddress.has(address))
  if (root.readOthers && own.length > 0) history.estate = await root.readOthers(factsOf(root, state, fresh))
  // No wait would help an endpoint whose root has yet to get the certificate.
  const isHopeless = (address: string): boolean =>
    history.estate !== undefined &&
    lagsBehind(root, address, history.estate).length + stillOnOldKey(root, address, history.estate).length > 0
  const waiting = new Set(
    [...certificates, ...certificates.flatMap(deployedOf), ...waitFor].filter((address) => !isHopeless(address)),
  )
  const patience = { timeout: settings.verifyTimeout, waitFor: waiting, signal, say: root.say }
  const handshakes = await probe(root, state, patience)
  const behind = check(root, [notDeployed], state, { handshakes, scanning: true }).filter(
    ({ severity }) => severity !== 'notice',
  )
  const verified = certificates.filter((certificate) => {
    const doubted = doubtedFor([certificate, ...deployedOf(certificate)], state, behind, handshakes)
    history.findings.push(...behind.filter(({ address }) => doubted.includes(address)))
    const why = `${codeList(doubted)} ${doubted.length > 1 ? 'are' : 'is'} not known to have the new certificate.`
    if (doubted.length > 0) history.events.push({ certificate, kind: 'unverified', why })
    const ofKey = doubtsAboutKey(certificate, certificates, state, fresh)
    for (const doubt of ofKey) history.events.push({ certificate, kind: 'unverified', why: doubt })
    return isEverywhere(root, certificate, hasOldToKeep(certificate, state)) && doubted.length + ofKey.length === 0
  })
  const kept = await destroyOld(
    root,
    fresh,
    verified.filter((address) => hasOldToKeep(address, state)),
  )
  for (const certificate of verified.filter((one) => !kept.includes(one))) {
    history.events.push({ certificate, kind: 'verified' })
    const old = fateOfOld(certificate, state)
    if (old) history.events.push({ certificate, kind: 'key-replaced', old })
  }
  // An endpoint that lags is for `scan` to watch. The journal stays only for what a later apply can do.
  history.journal = history.journal.filter(
    ({ address, owed, newKey }) =>
      !certificates.includes(address) ||
      kept.includes(address) ||
      (!verified.includes(address) && (owed.length > 0 || newKey !== undefined || hasOldToKeep(address, state))),
  )
  return handshakes
}

/**
 * Whether every other root has the new certificate, and none has a key that it replaces. One that cannot be read counts
 * only where the key is replaced, or the old certificate is to be revoked.
 */
function isEverywhere(root: OpenRoot, certificate: string, revokes: boolean): boolean {
  const { estate, events, findings, journal, mayLag } = root.history
  const entry = journal.find(({ address }) => address === certificate)
  if (!estate || entry?.marks) return true
  const [lags, holders] = [lagsBehind(root, certificate, estate), stillOnOldKey(root, certificate, estate)]
  const needsAll = revokes || entry?.newKey !== undefined
  findings.push(...underPolicy(root, unreadFindings([certificate], estate.unread, needsAll ? 'warn' : 'notice')))
  const marks = estate
    .provided({ root: nameOfRoot(root), address: clean(root, certificate) })
    .flatMap((one) => one.marks)
  const once =
    revokes && lags.length === 0 ? estate.usersOf(nameOfRoot(root), marks, (use) => use.takesOnce === true) : []
  const doubts = [
    ...(once.length > 0 ? [`Nothing gives the new one to ${placesNamed(once)}. ${makeThemFollow(once, estate)}`] : []),
    ...(lags.length > 0 ? [`${sentence(placesNamed(lags))} ${stateOf(lags)}. ${cureFor(lags, estate)}`] : []),
    ...(revokes && mayLag ? [`${sentence(placesNamed(mayLag))} may still have the old one.`] : []),
    ...(holders.length > 0 ? [`${sentence(placesNamed(holders))} still has the old key.`] : []),
    ...(needsAll && estate.unread.size > 0
      ? [`${codeList([...estate.unread.keys()])} could not be read, and may use the old one.`]
      : []),
  ]
  for (const why of doubts) events.push({ certificate, kind: 'unverified', why })
  return doubts.length === 0
}

function doubtedFor(
  [certificate = '', ...deployed]: readonly string[],
  state: Snapshot,
  behind: readonly Finding[],
  handshakes: readonly Handshake[],
): string[] {
  const owed = state.journal.filter(({ address }) => address === certificate).flatMap((entry) => entry.owed)
  const chain = [
    certificate,
    ...deployed,
    ...addressesOf(certsAt([certificate], state).flatMap(downstream)),
    ...owed.map(({ address }) => address),
  ]
  const silent = handshakes.filter((handshake) => {
    const expected = expectedAt(handshake, state)
    const isReported = handshake.fault !== undefined || behind.some(({ address }) => address === handshake.endpoint)
    return (
      isReported &&
      addressesOf(expected).some((address) => chain.includes(address)) &&
      !servesCurrent(handshake, expected)
    )
  })
  return [
    ...behind.map(({ address }) => address).filter((address) => chain.includes(address)),
    ...silent.map(({ endpoint }) => endpoint),
  ]
}

/** Destroys the deposed objects of these certificates, which revokes them. Returns those that are still there. */
async function destroyOld(root: OpenRoot, fresh: Planned, certificates: readonly string[]): Promise<string[]> {
  if (certificates.length === 0) return []
  const { history, tool } = root
  const changing = fresh.plan.resources.filter((one) => isChanging(one) && !one.deposed).map(({ address }) => address)
  const state = await readState(root, fresh)
  const due = stillDue(root, fresh, state)
  const holds = certsAt(
    certificates.filter((address) => due.includes(address)),
    state,
  )
  const options = only(
    fresh,
    [...certificates, ...deposedAbove(certificates, fresh)],
    [...changing, ...due],
    () => false,
  )
  const planned = await plan(
    { ...root, base: {} },
    'to destroy the old certificate',
    { ...options, ...holding(holds) },
    fresh,
  )
  const strays = realChanges(planned).filter(({ deposed }) => !deposed)
  const verdict = planned.plan.errored || strays.length > 0 ? undefined : gate(root, planned)
  const { errors } =
    verdict && !('blocking' in verdict) ? await applyChecked(root, 'destroy the old certificate', verdict) : planned
  if (verdict && !('blocking' in verdict) && errors.length === 0) return []
  const failure =
    verdict && 'blocking' in verdict
      ? blocked(verdict.blocking)
      : failureOf(tool.failure('apply-failed', 'Destroying the old certificate', errors))
  const why =
    strays.length > 0 ? `Destroying the old one would also change ${code(strays[0]?.address ?? '')}.` : failure.message
  for (const certificate of certificates) history.events.push({ certificate, kind: 'unverified', why })
  return [...certificates]
}
