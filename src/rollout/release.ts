import { unique } from '../base/collections.js'
import type { CertgateError } from '../base/errors.js'
import { codeList } from '../base/text.js'
import { underCalendar } from '../decide/deferral.js'
import type { Event } from '../decide/events.js'
import { isDueByRefresh, originsOf } from '../decide/hold.js'
import { unreachableBlocks } from '../decide/issuer-errors.js'
import { acceptedIn } from '../decide/new-certificate.js'
import { canGoWithoutRefresh, causesOfLoss, sortRenewals, type Renewals } from '../decide/release.js'
import { explainSkip } from '../decide/skip-advice.js'
import { blocksToSkip, lossOf, recordsOutputOf, takersOmitted, type Loss } from '../decide/skip.js'
import { NOTHING_OMITTED, excluding, omitting } from '../decide/targets.js'
import { baselineOf, changesOf } from '../decide/unrelated-changes.js'
import { canIssue } from '../decide/what-to-renew.js'
import { isIssuing } from '../inventory/changes.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { finishing } from './deploy.js'
import { planAround, planWithout, type WithoutRenewals } from './hold.js'
import { abilitiesOf, plan, planFailure, withNoRefresh, withOptions, type OpenRoot, type Planned } from './open-root.js'
import { takeStock } from './resume.js'

/** What `apply` would do next. */
export interface Release {
  /** With what its plans were made. */
  root: OpenRoot
  /** What a plain apply would do. */
  full: Planned
  /** The same, or without a refresh where an issuer failed in that. */
  whole: Planned
  /** What can be applied now. Undefined where nothing can. */
  planned?: Planned
  held: CertificateResource[]
  /** Why `planned` was made without a refresh, if it was. */
  unrefreshed?: string
  skip?: Skip
  /** Their override works once its own update is applied. */
  toSettle?: { certs: CertificateResource[]; held: Planned }
}

export interface Skip extends Loss {
  certs: CertificateResource[]
  /** Those that stand in the way of `lost`. */
  causes: CertificateResource[]
  why: string
  /** What to do so that the rest can be applied. */
  fix: string
  renewsFirst?: boolean
  /** What a freeze or the renewal hours make of step 5, for each of `causes` that they concern. */
  timing: Event[]
}

/** Takes steps 1 to 4 of docs/renewal.md as far as plans go. It applies nothing, so that `plan` agrees with `apply`. */
export async function prepareRelease(plain: OpenRoot): Promise<Release | { full: Planned; failure: CertgateError }> {
  const first = await plan(plain, 'your changes')
  const broken = addressesOf(await takeStock(plain, first))
  const root = await withWhatIsOwed(plain, first)
  const full = root === plain ? first : await plan(root, 'your changes, with what a renewal left')
  const down = unreachableBlocks(full.errors, full)
  const view = down.length > 0 ? withNoRefresh(root, full) : root
  const whole = down.length > 0 ? await plan(view, 'your changes, without a refresh') : full
  const renewals = sortRenewals(whole, { journal: plain.history.journal, broken, policy: root.policy })
  const { waiting, stuck } = renewals
  if (!full.plan.errored && waiting.length + stuck.length === 0) return { root, full, whole, planned: full, held: [] }

  const without = await planWithout(view, whole, [...waiting, ...stuck.filter(({ resource }) => !resource.before)])
  if (full.plan.errored && down.length === 0 && !without.planned) return { full, failure: planFailure(root, full) }
  const release = { root: view, full, whole, held: waiting }
  const loss = lossFrom(view, whole, renewals, without)
  const { planned, omission, objection } = without
  const mayPostpone = root.settings.hold && stuck.length === 0
  if (mayPostpone && planned && loss(planned, omission).lost.length === 0 && canGoWithoutRefresh(down, full, planned)) {
    const unrefreshed =
      down.length > 0 ? `${codeList(down)} cannot be refreshed. ${planFailure(root, full).message}` : undefined
    const due = full.certs.filter((cert) => down.includes(cert.resource.block) && cert.expiry.status === 'due')
    return { ...release, planned, held: certsAt(addressesOf([...waiting, ...due]), whole), unrefreshed }
  }
  if (mayPostpone && down.length === 0 && waiting.some(isDueByRefresh)) {
    const offline = await planUnrefreshed(root, full, waiting)
    if (offline) return { ...release, ...offline }
  }
  const toSettle =
    mayPostpone && objection?.passing && without.held ? { certs: waiting, held: without.held } : undefined
  return { ...release, ...(await skipping(plain, release, { renewals, down, without, loss })), toSettle }
}

/** The release deploys what an earlier run issued, so it owes what that run did. */
async function withWhatIsOwed(
  root: OpenRoot,
  first: Planned,
  skipped: ReadonlySet<string> = new Set(),
): Promise<OpenRoot> {
  const { journal } = root.history
  if (journal.length === 0) return root
  const entries = acceptedIn(journal, first).filter(({ address }) => !skipped.has(blockOf(address)))
  return withOptions(root, finishing(root, entries, first, await abilitiesOf(root)))
}

type LossOf = (planned: Planned | undefined, omission: WithoutRenewals['omission']) => Loss

function lossFrom(
  { history: { journal } }: OpenRoot,
  whole: Planned,
  { waiting, stuck }: Renewals,
  without: WithoutRenewals,
): LossOf {
  const renewing = addressesOf(stuck.filter(isIssuing))
  const baseline = without.planned && baselineOf(without.planned, without.omission, whole, { journal, renewing })
  const changes = changesOf(whole, { renewing: addressesOf([...waiting, ...stuck]), journal, baseline })
  return (planned, omission) => lossOf(planned, omission, { full: whole, changes, baseline })
}

async function planUnrefreshed(
  root: OpenRoot,
  full: Planned,
  waiting: readonly CertificateResource[],
): Promise<Partial<Release> | undefined> {
  const view = withNoRefresh(root, full)
  const offline = await plan(view, 'your changes, without a refresh', {}, full)
  const { waiting: still } = sortRenewals(offline, { journal: root.history.journal, broken: [], policy: root.policy })
  const { planned, omission } = await planWithout(view, offline, still)
  const unrefreshed = `A refresh would bring on the renewal of ${codeList(addressesOf(waiting))}.`
  return planned && omission === NOTHING_OMITTED ? { root: view, planned, unrefreshed } : undefined
}

/** Step 4: plans all that does not depend on the certificates that cannot be postponed. */
async function skipping(
  plain: OpenRoot,
  { full, whole }: Pick<Release, 'full' | 'whole'>,
  {
    renewals,
    down,
    without,
    loss,
  }: { renewals: Renewals; down: readonly string[]; without: WithoutRenewals; loss: LossOf },
): Promise<Pick<Release, 'planned' | 'held' | 'skip'>> {
  const { waiting, stuck } = renewals
  const unreachable = whole.certs.filter(
    ({ spec, resource }) => spec.role === 'issuer' && !resource.deposed && down.includes(resource.block),
  )
  const canPostpone = plain.settings.hold && without.planned !== undefined
  const certs = unique([...stuck, ...unreachable, ...(canPostpone ? [] : waiting)])
  const held = waiting.filter((cert) => !certs.includes(cert))
  const timers = originsOf(certs, whole).map(blockOf)
  const blocks = unique([...down, ...timers, ...blocksToSkip(certs, whole)])
  const omission = omitting(full, originsOf(held, whole), blocks)
  const root = await withWhatIsOwed(plain, full, omission.blocks)
  const canExclude =
    held.length === 0 &&
    whole.plan.resources.some(({ block }) => blocks.includes(block)) &&
    (await root.tool.supports('-exclude'))
  let planned = await planAround(
    root,
    'your changes, without the renewals',
    full,
    omission,
    canExclude ? excluding(full, blocks) : undefined,
  )
  let lost = loss(planned, omission)
  if (lost.lost.length > 0 && stuck.length > 0 && down.length === 0 && !full.plan.errored) {
    const fewer = takersOmitted(blocks, originsOf(held, whole), full)
    const wider = await planAround(root, 'your changes, with the old key and certificate', full, fewer)
    const less = loss(wider, fewer)
    if (wider && !recordsOutputOf(blocks, wider) && less.lost.length < lost.lost.length) [planned, lost] = [wider, less]
  }
  const causes = causesOfLoss(lost.lost, [...certs, ...held], whole)
  const { hold, config: calendar } = plain.settings
  const { events: timing } = underCalendar(
    { toIssue: causes.filter((cert) => canIssue(cert, whole)), toFinish: [], backingOff: [] },
    whole,
    { calendar, journal: plain.history.journal, broken: addressesOf(stuck) },
  )
  const advice = explainSkip({
    issuerError: down.length > 0 ? planFailure(root, full).message : undefined,
    isHalfDone: stuck.length > 0,
    objection: without.objection,
    hold,
    timing,
  })
  return {
    planned,
    held: held.filter((cert) => !causes.includes(cert)),
    skip: { ...lost, ...advice, certs: unique([...certs, ...causes]), causes, timing },
  }
}
