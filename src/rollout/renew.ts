import { failureOf } from '../base/errors.js'
import { codeList } from '../base/text.js'
import { timestamp } from '../base/time.js'
import { underCalendar } from '../decide/deferral.js'
import { doubtsIn } from '../decide/doubts.js'
import type { Event } from '../decide/events.js'
import { withoutRefresh } from '../decide/hold.js'
import { unreachableBlocks } from '../decide/issuer-errors.js'
import { certificatesWith, failureIn, outcomeOf } from '../decide/outcome.js'
import { toApply } from '../decide/owed.js'
import { straysIn, tieFindings } from '../decide/renewal-scope.js'
import { everythingBut, omitting } from '../decide/targets.js'
import { changesOf, type Evidence } from '../decide/unrelated-changes.js'
import { choose, type Choice, type Terms } from '../decide/what-to-renew.js'
import type { JournalEntry } from '../inventory/journal.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { RootReport } from '../report/report.js'
import type { Finding } from '../rules/finding.js'
import { STATE_RULES } from '../rules/registry.js'
import type { Handshake } from '../rules/rule.js'
import { attempt, conclude } from './conclude.js'
import { deploy } from './deploy.js'
import { blocked, blockingAmong } from './gate.js'
import { issue, recordFailure } from './issue.js'
import { plan, planFailure, withOptions, type OpenRoot, type Planned } from './open-root.js'
import { planRenewal, tiesOf, unaffectedBy, type Renewal } from './renewal.js'
import { recordMoves, takeStock } from './resume.js'
import { reportOf } from './root-report.js'
import { check, underPolicy } from './root.js'
import { compareWithJournal, planToVerify, verify } from './verify.js'

// For resources that learn of a certificate one apply late.
const MOST_ROUNDS = 3
const LASTING = ['names-dropped', 'ca-reissued', 'ca-not-trusted']

/** A root's renewal between its three parts, which other roots' work may come between. */
export interface Progress {
  /** The plan that it was chosen from. */
  first: Planned
  choice: Choice
  /** The last plan of the whole root, and the certificates of which it has nothing left. */
  fresh: Planned
  done: string[]
}

export function certificatesIn({ toIssue, toFinish }: Choice): string[] {
  return [...addressesOf(toIssue), ...toFinish]
}

/** Plans the root, and chooses what to issue and to finish. */
export async function chooseIn(root: OpenRoot, terms: Pick<Terms, 'isApproved' | 'waitUntil'>): Promise<Progress> {
  const { history, settings, policy } = root
  const first = await plan(root, 'what is due')
  const broken = await takeStock(root, first)
  const wanted = choose(first, history.journal, broken, { ...terms, policy, patterns: settings.options.certificates })
  const { choice, events } = underCalendar(wanted, first, {
    calendar: settings.config,
    journal: history.journal,
    broken: addressesOf(broken),
    areNamed: settings.options.certificates.length > 0,
    waitUntil: terms.waitUntil,
  })
  const until = timestamp(terms.waitUntil ?? 0)
  history.events.push(
    ...events,
    ...addressesOf(choice.unapproved).map((certificate): Event => ({ certificate, kind: 'unapproved' })),
    ...addressesOf(choice.backingOff).map((certificate): Event => ({ certificate, kind: 'backing-off', until })),
    ...addressesOf(choice.unrenewable).map((certificate): Event => ({ certificate, kind: 'unrenewable' })),
  )
  return { first, choice, fresh: first, done: [] }
}

/** Issues and deploys. `tiesElsewhere` gives what stands in a certificate's way in other roots. */
export async function renewIn(root: OpenRoot, progress: Progress, tiesElsewhere: TiesOf): Promise<Progress> {
  const { first, choice } = progress
  const working = certificatesIn(choice)
  const isWaiting = choice.backingOff.length + certificatesWith('deferred', root.history.events).length > 0
  let deployed = {}
  await attempt(root, working, async () => {
    if (working.length > 0) deployed = await renewAll(root, first, choice, tiesElsewhere)
    else if (first.plan.errored && !isWaiting) throw planFailure(root, first)
  })
  return { ...progress, ...deployed }
}

/** Verifies, lets the old certificates go, and reports. */
export async function finishIn(root: OpenRoot, { first, choice, fresh, done }: Progress): Promise<RootReport> {
  const { history, signal } = root
  let handshakes: Handshake[] = []
  await attempt(root, done, async () => {
    if (!signal.aborted) handshakes = await verify(root, fresh, done)
  })
  const troubled = [...certificatesWith('failed', history.events), ...certificatesWith('rejected', history.events)]
  const isQuiet = certificatesIn(choice).length === 0 || fresh !== first
  const doubts = underPolicy(root, isQuiet && troubled.length === 0 ? doubtsIn(fresh) : [])
  return report(root, first, { troubled, handshakes, doubts })
}

type TiesOf = (certificate: string) => Finding[]
type Deployed = Pick<Progress, 'fresh' | 'done'>

async function renewAll(
  plain: OpenRoot,
  first: Planned,
  { toIssue: wanted, toFinish }: Choice,
  tiesElsewhere: TiesOf,
): Promise<Deployed> {
  const { history, settings } = plain
  const { root, full, unreachable } = await aroundFailedIssuers(plain, first, [...addressesOf(wanted), ...toFinish])
  const isOpen = (address: string): boolean => !certificatesWith('failed', history.events).includes(address)
  const certs = certsAt(addressesOf(wanted).filter(isOpen), full)
  const named = settings.options.certificates.length > 0 ? addressesOf(certs) : []
  let whole = full
  let evidence: Evidence = { journal: history.journal }
  await attempt(root, addressesOf(certs), async () => {
    if (certs.length === 0) return
    const renewal = await planRenewal(root, full, certs, named)
    ;({ whole, evidence } = renewal)
    await issueAlone(root, renewal, tiesElsewhere)
  })
  const ready = [...certificatesWith('issued', history.events), ...toFinish.filter(isOpen)]
  if (settings.options['dry-run'])
    announce(
      root,
      history.journal.filter(({ address }) => ready.includes(address)),
    )
  if (settings.options['dry-run'] || ready.length === 0) return { fresh: first, done: [] }

  await recordMoves(root, whole)
  const deployed: Deployed = { fresh: first, done: [] }
  for (let round = 1, left = ready; left.length > 0; round++) {
    const going = await deploy(root, whole, left, evidence)
    const fresh =
      going.length > 0
        ? await planToVerify(
            root,
            whole,
            going,
            unreachable.filter((one) => !going.includes(one)),
          )
        : undefined
    if (!fresh) break
    const { again, done } = compareWithJournal(root, fresh, going, evidence, round === MOST_ROUNDS)
    Object.assign(deployed, { fresh, done: [...deployed.done, ...done] })
    left = again
  }
  return deployed
}

/** Checks the whole renewal first, since issuance is rate limited. What stops one certificate stops no other. */
async function issueAlone(root: OpenRoot, renewal: Renewal, tiesElsewhere: TiesOf): Promise<void> {
  const { history, settings } = root
  const here = blockingAmong(root, [...tiesOf(root, renewal), ...renewal.risks])
  const elsewhere = new Map(
    renewal.entries.map(({ address }) => [address, blockingAmong(root, tiesElsewhere(address))]),
  )
  const blocking = [...here, ...[...elsewhere.values()].flat()]
  const entries = unaffectedBy(here, renewal).filter(({ address }) => elsewhere.get(address)?.length === 0)
  for (const { address: certificate } of renewal.entries.filter((entry) => !entries.includes(entry)))
    history.events.push({ certificate, kind: 'failed', failure: blocked(blocking) })
  if (settings.options['dry-run']) {
    announce(root, entries)
    return
  }
  for (const entry of renewal.entries)
    for (const { address } of [entry, ...toApply(entry)]) history.notApplied.add(address)
  await issue(root, renewal, entries, (planned, ours) => {
    const found = changesOf(planned, renewal.evidence)
    return tieFindings(straysIn(planned, found, ours, ours), ours, planned)
  })
}

function announce({ history }: OpenRoot, entries: readonly JournalEntry[]): void {
  for (const entry of entries)
    history.events.push({
      certificate: entry.address,
      kind: 'dry-run',
      addresses: toApply(entry).map(({ address }) => address),
    })
}

/**
 * An issuer that cannot be refreshed may still issue, as Venafi does after a failure, so the root is planned without a
 * refresh. Failing that, it is planned without that issuer. Certificates that need what is down are recorded as failed.
 */
async function aroundFailedIssuers(
  root: OpenRoot,
  first: Planned,
  working: readonly string[],
): Promise<{ root: OpenRoot; full: Planned; unreachable: string[] }> {
  const down = unreachableBlocks(first.errors, first)
  if (down.length === 0) return { root, full: first, unreachable: [] }
  let view = withOptions(root, withoutRefresh(first))
  let full = await plan(view, 'without a refresh')
  const { blocks: skipped } = omitting(first, [], down)
  const lacking = full.plan.errored
    ? [...skipped]
    : down.filter((block) => first.byBlock.get(block)?.[0]?.spec.role !== 'issuer')
  const failure = failureOf(root.tool.failure('issuance-failed', 'The plan', first.errors))
  // One with a consumer that is out of reach could be issued and never deployed.
  const stuck = certsAt(working, first).filter(({ resource: { block } }) =>
    [block, ...first.graph.below([block])].some((one) => lacking.includes(one)),
  )
  for (const cert of stuck) recordFailure(root, cert, failure)
  if (full.plan.errored && stuck.length < working.length) {
    view = withOptions(root, everythingBut(first, omitting(first, [], down)))
    full = await plan(view, 'without the issuer that fails')
  }
  const unreachable = first.plan.resources.filter(({ block }) => down.includes(block)).map(({ address }) => address)
  return { root: view, full, unreachable }
}

async function report(
  root: OpenRoot,
  first: Planned,
  {
    troubled,
    handshakes,
    doubts,
  }: { troubled: readonly string[]; handshakes: readonly Handshake[]; doubts: readonly Finding[] },
): Promise<RootReport> {
  const { history, settings } = root
  const { events } = history
  const findingsOf = (state: typeof history.latest): Finding[] =>
    [...doubts, ...check(root, STATE_RULES, state ?? first, { handshakes })].filter(
      ({ rule }) => rule !== 'plan-errored',
    )
  const said = history.findings.map(({ address }) => address)
  const behind = findingsOf(history.latest && { ...history.latest, journal: history.journal })
    .filter((one) => one.severity !== 'notice' && (one.rule === 'not-deployed' || doubts.includes(one)))
    .map(({ address }) => address)
    .filter((address) => !said.includes(address))
  if (behind.length > 0 && history.latest && !settings.options['dry-run'] && troubled.length === 0)
    events.push({
      certificate: '',
      kind: 'unverified',
      why: `${codeList(behind)} is not known to have the current certificate.`,
    })
  const { state, rollout } = await conclude(root, first, troubled)
  const outcome = outcomeOf(events)
  if (outcome === 'nothing-due') rollout.headline.push('Nothing is due.')
  // Warnings about how to get there no longer apply once the certificate is in place.
  const risks = history.findings.filter(
    ({ severity, rule, waiver }) =>
      outcome !== 'renewed' || severity === 'block' || waiver !== undefined || LASTING.includes(rule),
  )
  return reportOf(root, state, [...risks, ...findingsOf(state)], {
    failure: failureIn(events),
    rollout: { ...rollout, outcome },
  })
}
