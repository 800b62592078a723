import { CertgateError, fail, failureOf } from '../base/errors.js'
import { codeList, plural } from '../base/text.js'
import { acceptedIn } from '../decide/new-certificate.js'
import { certificatesWith, failureIn } from '../decide/outcome.js'
import { partedPairs } from '../decide/parted-pairs.js'
import { changesOf } from '../decide/unrelated-changes.js'
import { getsNewCertificate, upstream } from '../inventory/changes.js'
import type { JournalEntry } from '../inventory/journal.js'
import { addressesOf, realChanges } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { isReplaced } from '../plan/changes.js'
import { cameBack } from '../plan/compare.js'
import type { RootReport } from '../report/report.js'
import { STATE_RULES } from '../rules/registry.js'
import type { Handshake } from '../rules/rule.js'
import { originals } from '../rules/shared/selection.js'
import { stepsBefore, type Reviews } from './before-release.js'
import { attempt, conclude } from './conclude.js'
import { recordDeployed } from './deploy.js'
import { releaseFindings, type Approval } from './foresee.js'
import { applyChecked, blocked, gate } from './gate.js'
import { type OpenRoot } from './open-root.js'
import { prepareRelease, type Release, type Skip } from './release.js'
import { reportOf } from './root-report.js'
import { check } from './root.js'
import { compareWithJournal, converges, planToVerify, verify } from './verify.js'

/** `otherRoots` lets the other roots apply. What they serve can be verified only after that. */
export async function applyRoot(
  root: OpenRoot,
  approval: Approval,
  otherRoots: () => Promise<void>,
  reviews?: Reviews,
): Promise<RootReport> {
  const first = await prepareRelease(root)
  if ('failure' in first)
    return reportOf(root, first.full, check(root, STATE_RULES, first.full), { failure: failureOf(first.failure) })
  const { history } = root

  let release = first
  let handshakes: Handshake[] = []
  const said: string[] = []
  await attempt(root, [], async () => {
    for await (const next of stepsBefore(root, first, approval, reviews)) release = next
    said.push(await applyRelease(release))
    if (release.planned && history.hasApplied) await reviews?.noteApplied(root, release.planned)
    handshakes = await verifyRelease(release, otherRoots)
    refuseIfPartial(release)
  })
  // What fails the run is what the release lost. An issuer's failure at step 5 is only told.
  const failure = failureIn(
    history.events.filter(
      (event) => event.kind === 'failed' && (!event.certificate || event.failure.reason === 'not-converging'),
    ),
  )
  const leaves = addressesOf(originals(first.full).filter(({ certificate }) => !certificate?.isCa))
  // A release that went well and changed no certificate is reported from its plan.
  if (!failure && certificatesWith('verified', history.events).length === 0) history.latest ??= first.full
  const { state, rollout } = await conclude(root, first.full, failure ? leaves : [])
  rollout.headline.splice(failure ? rollout.headline.length : 0, 0, ...said)
  if (history.events.some(({ kind }) => kind === 'unverified')) rollout.outcome = 'unverified'
  const standing = check(root, STATE_RULES, state, { handshakes }).filter(({ rule }) => rule !== 'plan-errored')
  return reportOf(root, state, [...history.findings, ...releaseFindings(release), ...standing], { failure, rollout })
}

async function applyRelease({ root, whole, planned, held, skip }: Release): Promise<string> {
  const { history, settings, tool } = root
  for (const certificate of addressesOf(held)) history.events.push({ certificate, kind: 'held' })
  for (const certificate of addressesOf(skip?.certs ?? [])) history.events.push({ certificate, kind: 'skipped' })
  history.events.push(...(skip?.timing.filter(({ kind }) => kind === 'deferred') ?? []))
  const changes = planned ? realChanges(planned) : []
  // An old certificate is destroyed once the new one is verified, which the release does not wait for.
  const ofRelease = changes
    .filter(({ address, deposed }) => !deposed || !history.journal.some((one) => one.address === address))
    .map(({ address }) => address)
  history.notApplied = new Set([...(settings.options['dry-run'] ? [] : ofRelease), ...(skip?.skipped ?? [])])
  if (settings.options['dry-run']) return `Dry run: would apply ${codeList(ofRelease, 30) || 'no change'}.`
  if (planned) {
    const verdict = gate(root, planned, partedPairs(planned, whole, history.journal))
    if ('blocking' in verdict) fail(blocked(verdict.blocking))
    const result = await applyChecked(root, 'your changes', verdict)
    recordDeployed(
      root,
      acceptedIn(history.journal, planned).filter((entry) => !isSkipped(entry, skip)),
      result,
    )
    if (result.errors.length > 0) throw tool.failure('apply-failed', 'The apply', result.errors)
  }
  return `Applied ${plural(new Set([...history.applied.values()].map(({ address }) => address)).size, 'change')}.`
}

/** What is skipped is missing from the plan that verifies too, where it would pass for deployed. */
function isSkipped({ address, owed }: JournalEntry, skip: Skip | undefined): boolean {
  if (addressesOf(skip?.certs ?? []).includes(address)) return true
  return owed.some((one) => skip?.skipped.includes(one.address))
}

/** Only a release that changes a certificate pays for another plan. */
async function verifyRelease(
  { root, whole, planned, skip, unrefreshed }: Release,
  otherRoots: () => Promise<void>,
): Promise<Handshake[]> {
  const { history, settings } = root
  if (!planned || settings.options['dry-run']) return []
  // A file that merely contains a certificate may be rewritten by every release, as with a timestamp in it.
  const changesCertificate = (cert: CertificateResource): boolean =>
    getsNewCertificate(cert) || (!cert.spec.optional && isReplaced(cert.resource))
  const changed = planned.certs.filter(
    (cert) => changesCertificate(cert) || (cert.provider && isReplaced(cert.resource)),
  )
  const deployed = certificatesWith('deployed', history.events).filter(
    (one) => !certificatesWith('rejected', history.events).includes(one),
  )
  const waitFor = [
    ...certificatesWith('issued', history.events),
    ...addressesOf([...changed, ...changed.flatMap(upstream)]),
  ]
  if (deployed.length + waitFor.length === 0) return []
  const unplanned = planned.plan.resources
    .filter(({ mode, change }) => mode === 'managed' && !change)
    .map(({ address }) => address)
  const unreachable = unrefreshed ? addressesOf(whole.certs.filter(({ spec }) => spec.role === 'issuer')) : []
  const fresh = await planToVerify(root, skip ? planned : whole, deployed.length > 0 ? deployed : [''], [
    ...unplanned,
    ...unreachable,
  ])
  if (!fresh) return verify(root, planned, [], waitFor)
  const recurring = changesOf(fresh, { journal: history.journal }).filter(({ other }) => other === 'recurring')
  const back = fresh.certs.filter((cert) => {
    const applied = history.applied.get(cert.resource.id)
    const recurs = cert.spec.optional && recurring.some(({ resource }) => resource === cert.resource)
    return (
      applied?.change?.after !== undefined &&
      !cert.resource.deposed &&
      (!cert.resource.before || (changesCertificate(cert) && !recurs && cameBack(cert.resource, applied)))
    )
  })
  if (
    !converges(
      root,
      fresh,
      '',
      back.map(({ resource }) => resource),
    )
  )
    return []
  const { again, done } = compareWithJournal(root, fresh, deployed, { journal: history.journal }, false)
  for (const certificate of again)
    history.events.push({
      certificate,
      kind: 'unverified',
      why: 'A fresh plan has more changes for it. Run `certgate renew`.',
    })
  if (!isPartial(skip)) await otherRoots()
  return verify(root, fresh, done, waitFor)
}

function isPartial(skip: Skip | undefined): skip is Skip {
  return skip !== undefined && skip.lost.length > 0 && !skip.renewsFirst
}

/** Step 6. */
function refuseIfPartial({ root: { history, settings }, skip }: Release): void {
  const undone = settings.options['dry-run']
    ? []
    : [...history.notApplied].filter((address) => !skip?.skipped.includes(address))
  if (isPartial(skip)) {
    throw new CertgateError(
      'partial-release',
      `Some changes were not applied. The renewal of ${codeList(addressesOf(skip.certs)) || 'an issuer'} could not be postponed, and ${codeList(skip.lost, 10)} cannot be applied without it.`,
      skip.fix,
    )
  }
  if (undone.length > 0)
    throw new CertgateError(
      'partial-release',
      `${codeList(undone, 10)} had to wait for the old certificate to be destroyed.`,
      'Run `certgate apply` again.',
    )
}
