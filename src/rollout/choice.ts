import { unique } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { timestamp } from '../base/time.js'
import { isRequested, type Requested } from '../config/request.js'
import { isRenewable } from '../inventory/renewable.js'
import { downstream, exists, getsNewCertificate, isDue, isIssuing } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { matchesAddress } from '../plan/address.js'
import { actionOf, isChanging } from '../plan/changes.js'
import { isIgnored } from '../rules/policy.js'
import { originals } from '../rules/selection.js'
import type { Assessor } from './assessor.js'
import { addressesOf } from './hold.js'
import { isLostBinding } from './membership.js'

export interface Choice {
  toIssue: Holder[]
  /** Issued, or half rotated, by an earlier run. */
  toDeploy: Holder[]
  unapproved: Holder[]
  /** Due, with no way for certgate to renew them. */
  beyondReach: Holder[]
}

/** `requested` is undefined where no approval is needed. */
export function choose(assessor: Assessor, full: Inventory, requested: readonly Requested[] | undefined): Choice {
  const patterns = assessor.settings.options.certificates
  const watched = full.holders.filter(
    ({ resource }) =>
      !isIgnored(resource.address, assessor.policy) &&
      !['delete', 'forget'].includes(resource.deposed ? '' : actionOf(resource)),
  )
  const issuers = watched.filter(({ spec, resource }) => spec.role === 'issuer' && !resource.deposed)
  const named = patterns.flatMap((pattern) => namedBy(pattern, full))
  const wanted =
    patterns.length > 0
      ? unique(named)
      : issuers.filter((holder) => isRenewable(holder) && (isDue(holder) || needsRepair(holder)))
  const unfinished = watched.filter(
    (holder) =>
      isUnfinished(holder) &&
      (patterns.length === 0 || named.some((one) => one.resource.address === holder.resource.address)),
  )
  // A certificate that was only just issued is deployed, not issued again, unless somebody asks for just that.
  const fresh = (holder: Holder): boolean =>
    unfinished.includes(holder) &&
    patterns.length === 0 &&
    !needsRepair(holder) &&
    holder.consumers.some(({ stale }) => stale)
  const approved = (holder: Holder): boolean => !requested || isApproved(holder, requested, assessor)
  const toIssue = wanted.filter((holder) => !fresh(holder) && approved(holder))
  const reissued = addressesOf(toIssue)
  return {
    toIssue,
    toDeploy: unfinished.filter(
      ({ resource }) =>
        !reissued.includes(resource.address) &&
        !wanted.some((one) => one.resource.address === resource.address && needsRepair(one)),
    ),
    unapproved: wanted.filter((holder) => !fresh(holder) && !approved(holder)),
    beyondReach: originals(full).filter(
      (holder) => watched.includes(holder) && isDue(holder) && !isRenewable(holder) && holder.sources.length === 0,
    ),
  }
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

/** Tainted, or gone from the state while what it was issued for survives. */
function needsRepair(holder: Holder): boolean {
  if (holder.resource.tainted) return true
  const outlived = downstream(holder).some(
    (consumer) =>
      exists(consumer) &&
      !consumer.sources.some(({ holds, source }) => holds && !source.resource.deposed && source.spec.role === 'issuer'),
  )
  return (
    !exists(holder) && isIssuing(holder) && (outlived || holder.resource.recorded !== undefined || holder.hasDeposed)
  )
}

function isUnfinished(holder: Holder): boolean {
  const { resource, spec, consumers } = holder
  if (resource.deposed) return true
  if (resource.tainted) return spec.role !== 'issuer'
  if (!exists(holder)) return false
  return consumers.some(({ stale, consumer }) =>
    stale
      ? isChanging(consumer.resource) && getsNewCertificate(consumer)
      : !exists(consumer) && isLostBinding(consumer),
  )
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
