import { unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { timestamp } from '../base/time.js'
import { underCalendar } from '../decide/deferral.js'
import { doubtsIn } from '../decide/doubts.js'
import type { Event } from '../decide/events.js'
import { eventsOfNamed, namedFailure, refusalsAmong } from '../decide/named-outcome.js'
import type { Named } from '../decide/named.js'
import { certificatesWith, failureIn, outcomeOf } from '../decide/outcome.js'
import { choose, type Choice, type Terms } from '../decide/what-to-renew.js'
import { addressesOf } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import type { RootReport } from '../report/report.js'
import type { Finding } from '../rules/finding.js'
import { STATE_RULES } from '../rules/registry.js'
import type { Handshake } from '../rules/rule.js'
import { keptKeyFinding } from '../rules/run/key-kept.js'
import { attempt, conclude } from './conclude.js'
import { issueAndDeploy, type TiesOf } from './issue-and-deploy.js'
import { plan, planFailure, type OpenRoot, type Planned } from './open-root.js'
import { takeStock } from './resume.js'
import { reportOf } from './root-report.js'
import { check, underPolicy } from './root.js'
import { verify } from './verify.js'

const LASTING = ['names-dropped', 'ca-reissued', 'ca-not-trusted']

/** A root's renewal between its three parts, which other roots' work may come between. */
export interface Progress {
  /** The plan that it was chosen from. */
  first: Planned
  choice: Choice
  named?: readonly Named[]
  /** The last plan of the whole root, and the certificates of which it has nothing left. */
  fresh: Planned
  done: string[]
  /** What plans a change since another root's renewal, and is not known to be part of it. */
  unexplained?: string[]
}

export function certificatesIn({ toIssue, toFinish }: Choice): string[] {
  return [...addressesOf(toIssue), ...toFinish]
}

/** A root's first plan, and the issuers that earlier runs left broken. */
export interface Stock {
  first: Planned
  broken: CertificateResource[]
}

export async function planFirst(root: OpenRoot): Promise<Stock> {
  const first = await plan(root, 'what is due')
  return { first, broken: await takeStock(root, first) }
}

/** Chooses what to issue and to finish. */
export function chooseIn(root: OpenRoot, { first, broken }: Stock, terms: Omit<Terms, 'policy'>): Progress {
  const { history, settings, policy } = root
  const refusals = refusalsAmong(terms, first, settings.options['new-key'])
  const named = terms.named?.map((one) => ({ ...one, refusal: refusals.get(one.address) }))
  const wanted = choose(first, history.journal, broken, { ...terms, policy, named })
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
    ...eventsOfNamed(named ?? []),
    ...addressesOf(choice.unapproved).map((certificate): Event => ({ certificate, kind: 'unapproved' })),
    ...addressesOf(choice.backingOff).map((certificate): Event => ({ certificate, kind: 'backing-off', until })),
    ...addressesOf(choice.unrenewable).map((certificate): Event => ({ certificate, kind: 'unrenewable' })),
  )
  return { first, choice, named, fresh: first, done: [] }
}

/** Issues and deploys. `tiesElsewhere` gives what stands in a certificate's way in other roots. */
export async function renewIn(root: OpenRoot, progress: Progress, tiesElsewhere: TiesOf): Promise<Progress> {
  const { first, choice } = progress
  const working = certificatesIn(choice)
  const isWaiting = choice.backingOff.length + certificatesWith('deferred', root.history.events).length > 0
  let deployed = {}
  await attempt(root, working, async () => {
    if (working.length > 0) deployed = await issueAndDeploy(root, progress, tiesElsewhere)
    else if (first.plan.errored && !isWaiting) throw planFailure(root, first)
  })
  return { ...progress, ...deployed }
}

/** Verifies, lets the old certificates go, and reports. */
export async function finishIn(root: OpenRoot, { first, choice, named, fresh, done }: Progress): Promise<RootReport> {
  const { history, signal } = root
  let handshakes: Handshake[] = []
  await attempt(root, done, async () => {
    if (!signal.aborted) handshakes = await verify(root, fresh, done)
  })
  const troubled = [...certificatesWith('failed', history.events), ...certificatesWith('rejected', history.events)]
  const isQuiet = certificatesIn(choice).length === 0 || fresh !== first
  const doubts = underPolicy(root, isQuiet && troubled.length === 0 ? doubtsIn(fresh) : [])
  return report(root, first, { troubled, handshakes, doubts, named })
}

async function report(
  root: OpenRoot,
  first: Planned,
  {
    troubled,
    handshakes,
    doubts,
    named,
  }: { troubled: readonly string[]; handshakes: readonly Handshake[]; doubts: readonly Finding[] } & Pick<
    Progress,
    'named'
  >,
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
  if (outcome === 'nothing-due')
    rollout.headline.push(named ? 'This root has nothing to do for `certificates`.' : 'Nothing is due.')
  // Warnings about how to get there no longer apply once the certificate is in place.
  const risks = history.findings.filter(
    ({ severity, rule, waiver }) =>
      outcome !== 'renewed' || severity === 'block' || waiver !== undefined || LASTING.includes(rule),
  )
  const kept = underPolicy(root, certificatesWith('key-kept', events).map(keptKeyFinding))
  const wouldApply = events.flatMap((event) =>
    event.kind === 'dry-run'
      ? [...(first.byAddress.has(event.certificate) ? [event.certificate] : []), ...event.addresses]
      : [],
  )
  return reportOf(root, state, [...risks, ...kept, ...findingsOf(state)], {
    failure: named ? namedFailure(events) : failureIn(events),
    rollout: {
      ...rollout,
      outcome,
      named: named?.length ? named.map(({ address }) => address) : undefined,
      wouldApply: wouldApply.length > 0 ? unique(wouldApply) : undefined,
    },
  })
}
