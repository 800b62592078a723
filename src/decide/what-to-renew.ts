import { unique } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { downstream, isDue, isIssuing } from '../inventory/changes.js'
import type { Journal } from '../inventory/journal.js'
import { isRenewable } from '../inventory/renewable.js'
import { addressesOf } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { matchesAddress } from '../plan/address.js'
import { actionOf } from '../plan/changes.js'
import { isIgnored, type Policy } from '../rules/policy.js'
import { originals } from '../rules/shared/selection.js'
import { reissuing } from './issue-order.js'
import { isLost } from './lost.js'
import { acceptedIn, rejectedIn } from './new-certificate.js'
import { toApply } from './owed.js'

export interface Terms {
  /** The `certificates` input. */
  patterns: readonly string[]
  policy: Policy
  isApproved: (cert: CertificateResource) => boolean
  /** Issue nothing before this time, unless it is critical. */
  waitUntil?: number
}

export interface Choice {
  toIssue: CertificateResource[]
  /** Issued by an earlier run. */
  toFinish: string[]
  unapproved: CertificateResource[]
  backingOff: CertificateResource[]
  /** Due, with no way for certgate to renew them. */
  unrenewable: CertificateResource[]
}

export function choose(full: Snapshot, journal: Journal, broken: readonly CertificateResource[], terms: Terms): Choice {
  const { patterns, policy, isApproved, waitUntil = 0 } = terms
  const named = unique(patterns.flatMap((pattern) => namedBy(pattern, full)))
  const isWanted = (address: string): boolean =>
    patterns.length > 0 ? addressesOf(named).includes(address) : !isIgnored(address, policy)
  const accepted = acceptedIn(journal, full).filter(({ address }) => isWanted(address))
  // One that is on its way to its consumers was only just issued, even if its window says that it is due.
  const isOnItsWay = ({ resource, expiry }: CertificateResource): boolean =>
    !expiry.critical &&
    accepted.some(
      (entry) =>
        entry.address === resource.address && (entry.fingerprint ?? entry.notAfter) && toApply(entry).length > 0,
    )
  const unusable = [...broken, ...rejectedIn(journal, full)]
  const needed = full.certs.filter((cert) => {
    const { address, deposed } = cert.resource
    if (deposed || !isWanted(address) || ['delete', 'forget'].includes(actionOf(cert.resource))) return false
    return unusable.includes(cert) || ((isDue(cert) || named.includes(cert)) && !isOnItsWay(cert))
  })
  const wanted = needed.filter((cert) => canIssue(cert, full))
  const approved = wanted.filter(isApproved)
  const backingOff = approved.filter((cert) => waitUntil > full.now && canWait(cert))
  const toIssue = approved.filter((cert) => !backingOff.includes(cert))
  const own = originals(full).filter(({ sources }) => sources.length === 0)
  return {
    toIssue,
    toFinish: accepted.map(({ address }) => address).filter((address) => !addressesOf(toIssue).includes(address)),
    unapproved: wanted.filter((cert) => !approved.includes(cert)),
    backingOff,
    unrenewable: needed.filter((cert) => own.includes(cert) && !wanted.includes(cert)),
  }
}

/** A plan that failed cannot show whether the provider would renew it. */
export function canIssue(cert: CertificateResource, { plan, now }: Snapshot): boolean {
  if (cert.spec.role !== 'issuer' || !cert.spec.renewal) return false
  if (isIssuing(cert) || cert.spec.renewal.replaceable || reissuing(cert, now)) return true
  return plan.errored && isRenewable(cert)
}

/** Whether its consumers have a certificate with time to spare. The issuer itself may have lost its copy. */
export function canWait(cert: CertificateResource): boolean {
  const consumers = downstream(cert)
  const dated = (all: CertificateResource[]): CertificateResource[] =>
    all.filter(({ expiry }) => expiry.notAfter !== undefined)
  const copies = dated([cert, ...consumers])
  return (
    copies.length > 0 &&
    !copies.some(({ expiry }) => expiry.critical) &&
    !consumers.some((one) => isLost(one, [cert.resource.address]))
  )
}

function namedBy(pattern: string, snapshot: Snapshot): CertificateResource[] {
  const issuers = snapshot.certs.filter(({ spec, resource }) => spec.role === 'issuer' && !resource.deposed)
  const found = issuers.filter(({ resource }) => matchesAddress(pattern, resource.address))
  if (found.length === 0) {
    throw badInput(
      `${code(pattern)} names no certificate that this root issues.`,
      `Give one address a line. This root has: ${codeList(addressesOf(issuers), 20) || 'none'}.`,
    )
  }
  const stuck = found.find((cert) => !canIssue(cert, snapshot))
  if (!stuck) return found
  throw badInput(
    `${code(stuck.resource.address)} cannot be renewed early: replacing it is not safe.`,
    stuck.spec.renewal?.windowSetting
      ? `Raise \`${stuck.spec.renewal.windowSetting}\` until it is due, and run \`renew\`.`
      : 'Issue its successor as a second resource.',
  )
}
