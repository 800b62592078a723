import { CertgateError, failureOf, type Failure } from '../base/errors.js'
import { codeList, plural } from '../base/text.js'
import { exists, getsNewCertificate, isIssuing, upstream } from '../inventory/transition.js'
import { isReplaced } from '../plan/changes.js'
import type { Report, RootReport } from '../report/report.js'
import { cameBack, notConverging } from '../rollout/convergence.js'
import { addressesOf, holding, realChanges } from '../rollout/hold.js'
import {
  canGoFirst,
  checkNewCertificates,
  clearCreateFirst,
  createFirst,
  isRemovedByIssuingFirst,
} from '../rollout/issuance.js'
import { probe } from '../rollout/probes.js'
import { Progress } from '../rollout/progress.js'
import { leftOutFindings, prepareRelease, stateFindings, type Release } from '../rollout/release.js'
import type { Planned, Session } from '../rollout/session.js'
import { withMoves } from '../rollout/targets.js'
import { CHANGE_RULES, STATE_RULES } from '../rules/registry.js'
import type { Handshake } from '../rules/rule.js'
import { originals } from '../rules/selection.js'
import type { Run } from './run.js'

export async function apply(run: Run): Promise<Report> {
  return run.report(await run.eachRoot(async (_, open) => applyRoot(await open())))
}

async function applyRoot(session: Session): Promise<RootReport> {
  const { assessor } = session
  const progress = new Progress(session)
  const first = await prepareRelease(session)
  if (first.full.plan.errored && !first.leftOut) {
    return assessor.report(first.full, stateFindings(assessor, first), {
      failure: failureOf(session.planFailure(first.full)),
    })
  }
  let release = first
  let handshakes: Handshake[] = []
  let failure: Failure | undefined
  try {
    gate(session, progress, first, true)
    if (!progress.dryRun && (await issueFirst(session, progress, first))) {
      release = await prepareRelease(session)
      if (release.full.plan.errored && !release.leftOut) throw session.planFailure(release.full)
      gate(session, progress, release, false)
    }
    handshakes = await ship(session, progress, release)
    refusePartialRelease(release)
  } catch (thrown) {
    failure = failureOf(thrown)
    await progress.explain(
      originals(first.full).filter((holder) => !holder.certificate?.isCa),
      first.full,
    )
  }
  const state = progress.latest
    ? assessor.judge(STATE_RULES, progress.latest, handshakes)
    : stateFindings(assessor, release)
  const findings = [...progress.findings, ...leftOutFindings(assessor, release), ...state]
  return assessor.report(progress.latest ?? release.full, findings, { failure, rollout: progress.rollout })
}

function gate(
  { assessor }: Session,
  progress: Progress,
  { planned, held, leftOut }: Release,
  willIssueFirst: boolean,
): void {
  progress.rollout.held = addressesOf(held)
  progress.expect([
    ...(planned ? realChanges(planned).map(({ address }) => address) : []),
    ...(leftOut?.addresses ?? []),
  ])
  if (!planned) return
  const risks = assessor
    .judge(CHANGE_RULES, planned)
    .filter((finding) => !willIssueFirst || !isRemovedByIssuingFirst(finding, planned))
  // Issuing again at once would mean that the first issuance did not take.
  const again = planned.holders.filter(
    (holder) => isIssuing(holder) && progress.rollout.issued.includes(holder.resource.address),
  )
  progress.gate([...risks, ...assessor.weigh(again.map(({ resource }) => notConverging(resource, planned)))])
}

/** What cannot wait is issued in an apply of its own, so that a failure leaves every consumer as it was. */
async function issueFirst(
  session: Session,
  progress: Progress,
  { planned: whole, full, held }: Release,
): Promise<boolean> {
  const issuers = whole?.holders.filter(canGoFirst) ?? []
  if (!whole || issuers.length === 0) return false
  const overrides = createFirst(issuers, whole)
  const planned = await session.plan(
    'to issue first',
    holding(held, { overrides, targets: withMoves(addressesOf(issuers), full) }),
    full,
  )
  if (planned.plan.errored) throw session.planFailure(planned)
  progress.gate(session.assessor.judge(CHANGE_RULES, planned).filter(({ rule }) => rule !== 'consumer-lags'))
  try {
    await progress.apply('issue first', planned, 'issuance-failed')
  } catch (thrown) {
    if (overrides.length > 0) await clearCreateFirst(session, progress, issuers.filter(exists), full)
    throw thrown
  }
  progress.rollout.issued = addressesOf(issuers)
  checkNewCertificates(issuers, whole, await session.state(full))
  return true
}

async function ship(session: Session, progress: Progress, release: Release): Promise<Handshake[]> {
  const { planned, held } = release
  const changes = planned ? realChanges(planned).map(({ address }) => address) : []
  if (progress.dryRun) {
    progress.rollout.notApplied = release.leftOut?.addresses ?? []
    progress.say(`Dry run: would apply ${codeList(changes, 30) || 'no change'}.`)
  } else if (planned) {
    await progress.apply('the release', planned, 'apply-failed')
    progress.say(`Applied ${plural(progress.rollout.applied.length, 'change')}.`)
  }
  if (held.length > 0)
    progress.say(
      `The renewal of ${codeList(addressesOf(held))} is held back for \`renew\`. The release runs on the current certificate.`,
    )
  return planned && !progress.dryRun ? verify(session, progress, release, planned) : []
}

/** Only a release that changes a certificate pays for a second plan. */
async function verify(
  session: Session,
  progress: Progress,
  { full, held, leftOut }: Release,
  applied: Planned,
): Promise<Handshake[]> {
  const { assessor } = session
  const changed = addressesOf(
    applied.holders.filter((holder) => getsNewCertificate(holder) || (holder.provider && isReplaced(holder.resource))),
  )
  if (changed.length + progress.rollout.issued.length === 0) return []
  const fresh = leftOut ? undefined : await session.plan('to verify', holding(held), full)
  const state = fresh && !fresh.plan.errored ? fresh : await session.state(full)
  progress.see(state, full)
  if (fresh?.plan.errored)
    progress.say(`The release is applied, but could not be verified. ${session.planFailure(fresh).message}`)
  const back = state.holders.filter(
    (holder) =>
      changed.includes(holder.resource.id) &&
      (getsNewCertificate(holder) || isReplaced(holder.resource)) &&
      cameBack(holder.resource, [applied]),
  )
  progress.refuse(back.map(({ resource }) => notConverging(resource, state)))
  const waitFor = new Set([
    ...changed,
    ...progress.rollout.issued,
    ...addressesOf(state.holders.filter((holder) => changed.includes(holder.resource.id)).flatMap(upstream)),
  ])
  return probe(assessor, state, { timeout: assessor.settings.verifyTimeout, waitFor, signal: session.signal })
}

function refusePartialRelease({ leftOut }: Release): void {
  if (!leftOut?.own.length) return
  throw new CertgateError(
    'partial-release',
    `The release is partial: ${codeList(leftOut.own, 10)} has, or may have, changes of its own, and was left out with the certificate.`,
    'Run `renew`, or bring the issuer back, and then `apply` again. The `left-out` finding says why it could not be held.',
  )
}
