import { fail } from '../base/errors.js'
import { holding } from '../decide/hold.js'
import { entriesForArrivals } from '../decide/other-roots.js'
import { certificatesWith, failureIn } from '../decide/outcome.js'
import { only } from '../decide/targets.js'
import { isIssuing } from '../inventory/changes.js'
import { addressesOf, certsAt, realChanges } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { combined } from '../plan/options.js'
import type { Finding } from '../rules/finding.js'
import { comesBack } from '../rules/run/not-converging.js'
import { foresee, issuedFirst, renewalFirst, type Approval } from './foresee.js'
import { applyIfQuiet, blocked, blockingAmong, risksOf } from './gate.js'
import { issue } from './issue.js'
import { plan, withOptions, type OpenRoot, type Planned } from './open-root.js'
import { consultOthers } from './other-roots.js'
import { prepareRelease, type Release } from './release.js'
import { scopeOf } from './renewal.js'
import { recordMoves } from './resume.js'
import { underPolicy } from './root.js'

/** What holds an apply to the plans that were reviewed. */
export interface Reviews {
  check(root: OpenRoot, planned: Planned): Promise<Finding[]>
  /** A later root may look up what this one has written. */
  noteApplied(root: OpenRoot, planned: Planned): Promise<void>
}

/** Applies what has to go before the release, and yields the release as it is planned anew after each. */
export async function* stepsBefore(
  plain: OpenRoot,
  first: Release,
  approval: Approval,
  reviews?: Reviews,
): AsyncIterable<Release> {
  const { history, settings } = plain
  const tried = new Set<string>()
  const isFirstTry = (step: string): boolean => !tried.has(step) && Boolean(tried.add(step))
  for (let release = first; ;) {
    const { root, planned, toSettle } = release
    const needed = planned ? await issuedFirst(root, planned) : new Set<string>()
    // Issuing again at once would mean that the first issuance did not take.
    const again = planned && certsAt(certificatesWith('issued', history.events), planned).filter(isIssuing)
    if (planned) {
      await consultOthers(root, planned)
      for (const { address } of realChanges(planned)) history.notApplied.add(address)
      const stuck = underPolicy(root, again?.map(({ resource }) => comesBack(resource, planned)) ?? [])
      const unreviewed = (await reviews?.check(root, planned)) ?? []
      stopIfBlocked(blockingAmong(root, [...risksOf(root, planned, needed), ...stuck, ...unreviewed]))
    }
    if (settings.options['dry-run']) {
      yield await foresee(release, approval)
      return
    }
    const before = new Set(history.applied.keys())
    const arrivals = planned && root.readOthers ? entriesForArrivals(planned, history.journal) : []
    if (arrivals.length > 0 && isFirstTry('arrivals'))
      history.journal = [...new Map([...history.journal, ...arrivals].map((one) => [one.address, one])).values()]
    else if (toSettle && isFirstTry('settle')) await settle(release, toSettle.certs)
    else if (planned && needed.size > 0 && isFirstTry('needed')) await issueNeeded(root, planned, [...needed])
    else {
      const renewal = isFirstTry('renewal') ? await renewalFirst(release, approval) : undefined
      if (renewal) blockingAmong(root, renewal.risks)
      if (!renewal?.entries.length) return
      history.events.push(...(release.skip?.timing.filter(({ kind }) => kind === 'at-once') ?? []))
      await issue(root, renewal, renewal.entries)
    }
    // A trigger fires only within one plan, so what those changes set off has to be replaced by name.
    const applied = [...history.applied.values()].filter(
      ({ id }) => !before.has(id) && !release.whole.byAddress.has(id),
    )
    const below = release.whole.graph.below(applied.map(({ block }) => block))
    const triggered = planned?.plan.resources.filter(
      ({ id, block, change }) =>
        change?.reason === 'replace_by_triggers' && below.has(block) && !history.applied.has(id),
    )
    plain = withOptions(plain, { replaces: triggered?.map(({ address }) => address) })
    const next = await prepareRelease(plain)
    if ('failure' in next) throw next.failure
    yield (release = next)
  }
}

function stopIfBlocked(blocking: readonly Finding[]): void {
  if (blocking.length > 0) fail(blocked(blocking))
}

/** Applies the override's own update alone. The certificate is then a no-op, and disturbs nothing. */
async function settle({ root, whole }: Release, certs: readonly CertificateResource[]): Promise<void> {
  await recordMoves(root, whole)
  const siblings = addressesOf(
    certs
      .flatMap(({ resource }) => whole.byBlock.get(resource.block) ?? [])
      .filter((cert) => certs.includes(cert) || !isIssuing(cert)),
  )
  const changing = realChanges(whole).map(({ address }) => address)
  const options = combined(
    only(whole, siblings, changing, () => false),
    holding(certs),
    { withoutRefresh: root.base.withoutRefresh },
  )
  await applyIfQuiet(
    root,
    'postpone the renewals',
    await plan({ ...root, base: {} }, 'to postpone the renewals', options, whole),
  )
}

/** What cannot wait is issued alone, so that its failure leaves every consumer and every later change as it was. */
async function issueNeeded(root: OpenRoot, planned: Planned, addresses: readonly string[]): Promise<void> {
  const { events, journal } = root.history
  const renewal = await scopeOf(root, planned, addresses, { renewing: addresses, journal })
  const earlier = events.length
  await issue(
    root,
    {
      ...renewal,
      options: {
        overrides: planned.options.overrides?.filter(({ block }) =>
          addresses.some((one) => planned.byAddress.get(one)?.resource.block === block),
        ),
      },
    },
    renewal.entries.filter(({ address }) => addresses.includes(address)),
  )
  const failure = failureIn(
    events.slice(earlier).map((event) => (event.kind === 'failed' ? { ...event, canWait: false } : event)),
  )
  if (failure) fail(failure)
}
