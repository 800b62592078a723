import { unique } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { timestamp } from '../base/time.js'
import { isRequested, type Requested } from '../config/request.js'
import { isRenewable } from '../inventory/renewable.js'
import { downstream, exists, isDue, isIssuing } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { matchesAddress } from '../plan/address.js'
import { actionOf } from '../plan/changes.js'
import { isIgnored } from '../rules/policy.js'
import { originals } from '../rules/selection.js'
import type { Assessor } from './assessor.js'
import { awaitingFollowers } from './deployment.js'
import { addressesOf } from './hold.js'
import { catchingUp, unreached } from './wreckage.js'

export interface Choice {
  toIssue: Holder[]
  /** Issued, or half rotated, by an earlier run. */
  toDeploy: Holder[]
  unapproved: Holder[]
  /** Due, with no way for certgate to renew them. */
  beyondReach: Holder[]
}

/** `requested` is undefined where no approval is needed. */
export function choose(
  assessor: Assessor,
  full: Inventory,
  requested: readonly Requested[] | undefined,
  broken: readonly Holder[] = [],
): Choice {
  const patterns = assessor.settings.options.certificates
  const watched = full.holders.filter(
    (holder) => !isIgnored(holder.resource.address, assessor.policy) && !isLeaving(holder),
  )
  const named = unique(patterns.flatMap((pattern) => namedBy(pattern, full)))
  const needed =
    patterns.length > 0 ? named : watched.filter((holder) => broken.includes(holder) || needsIssuing(holder))
  // A plan that failed cannot show whether the provider would renew it.
  const wanted = needed.filter(
    (holder) => isRenewable(holder) && (full.plan.errored || isIssuing(holder) || holder.spec.renewal?.replaceable),
  )
  const toIssue = wanted.filter((holder) => !requested || isApproved(holder, requested, assessor))
  const awaited = awaitingFollowers(full)
  const settled = addressesOf([...wanted, ...broken])
  const unfinished = watched.filter(
    (holder) =>
      (isUnfinished(holder, watched) || awaited.includes(holder)) && !settled.includes(holder.resource.address),
  )
  const own = originals(full).filter((holder) => holder.sources.length === 0)
  return {
    toIssue,
    toDeploy: patterns.length > 0 ? [] : unfinished,
    unapproved: wanted.filter((holder) => !toIssue.includes(holder)),
    beyondReach: needed.filter((holder) => own.includes(holder) && !wanted.includes(holder)),
  }
}

function isLeaving({ resource }: Holder): boolean {
  return !resource.deposed && ['delete', 'forget'].includes(actionOf(resource))
}

/** One that is on its way to its consumers was only just issued, even if its window says that it is due. */
function needsIssuing(holder: Holder): boolean {
  return !holder.resource.deposed && isDue(holder) && (holder.standing.critical || catchingUp(holder).length === 0)
}

function namedBy(pattern: string, { holders }: Inventory): Holder[] {
  const issuers = holders.filter(({ spec, resource }) => spec.role === 'issuer' && !resource.deposed)
  const found = issuers.filter(({ resource }) => matchesAddress(pattern, resource.address))
  if (found.length === 0) {
    throw badInput(
      `${code(pattern)} names no certificate that this root issues.`,
      `Give one address a line. This root has: ${codeList(addressesOf(issuers), 20) || 'none'}.`,
    )
  }
  const stuck = found.find((holder) => !isIssuing(holder) && !holder.spec.renewal?.replaceable)
  if (!stuck) return found
  throw badInput(
    `${code(stuck.resource.address)} cannot be renewed early: replacing it is not safe.`,
    stuck.spec.renewal?.windowSetting
      ? `Raise \`${stuck.spec.renewal.windowSetting}\` until it is due, and run \`renew\`.`
      : 'Issue its successor as a second resource.',
  )
}

function isUnfinished(holder: Holder, watched: readonly Holder[]): boolean {
  const { resource, spec } = holder
  if (resource.deposed) return true
  return resource.tainted ? spec.role !== 'issuer' : unreached(holder).some((consumer) => watched.includes(consumer))
}

function isApproved(holder: Holder, requested: readonly Requested[], assessor: Assessor): boolean {
  // An issuer that has lost its certificate is known by the copies that its consumers still hold.
  const copies = exists(holder) ? [holder] : downstream(holder)
  return copies.some(({ certificate, standing }) =>
    isRequested(requested, {
      address: assessor.clean(holder.resource.address),
      fingerprint: certificate?.fingerprint ?? null,
      notAfter: standing.notAfter === undefined ? null : timestamp(standing.notAfter),
    }),
  )
}
