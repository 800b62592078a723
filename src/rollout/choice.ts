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
import { isLostBinding } from './wreckage.js'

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
  const wanted =
    patterns.length > 0
      ? named
      : watched.filter((holder) => isRenewable(holder) && (broken.includes(holder) || needsIssuing(holder)))
  const isWanted = ({ resource }: Holder): boolean => wanted.some((one) => one.resource.address === resource.address)
  const toIssue = wanted.filter((holder) => !requested || isApproved(holder, requested, assessor))
  return {
    toIssue,
    toDeploy: patterns.length > 0 ? [] : watched.filter((holder) => isUnfinished(holder) && !isWanted(holder)),
    unapproved: wanted.filter((holder) => !toIssue.includes(holder)),
    beyondReach: originals(full).filter(
      (holder) => watched.includes(holder) && isDue(holder) && !isRenewable(holder) && holder.sources.length === 0,
    ),
  }
}

function isLeaving({ resource }: Holder): boolean {
  return !resource.deposed && ['delete', 'forget'].includes(actionOf(resource))
}

function needsIssuing(holder: Holder): boolean {
  if (holder.resource.deposed) return false
  // One that was only just issued is deployed, not issued again, unless it is no better than what it would replace.
  const end = holder.standing.notAfter ?? 0
  return (
    isDue(holder) && !holder.consumers.some(({ stale, consumer }) => stale && (consumer.standing.notAfter ?? 0) < end)
  )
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

function isUnfinished(holder: Holder): boolean {
  const { resource, spec, consumers } = holder
  if (resource.deposed) return true
  if (resource.tainted) return spec.role !== 'issuer'
  if (!exists(holder)) return false
  return consumers.some(({ stale, consumer }) =>
    stale ? isChanging(consumer.resource) && getsNewCertificate(consumer) : isLostBinding(consumer),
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
