import { unique } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { timestamp } from '../base/time.js'
import { isRequested, type Requested } from '../config/request.js'
import { isRenewable } from '../inventory/renewable.js'
import { downstream, exists, isDue, isIssuing } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { matchesAddress } from '../plan/address.js'
import { actionOf } from '../plan/changes.js'
import { isIgnored } from '../rules/policy.js'
import { originals } from '../rules/shared/selection.js'
import type { Assessor } from './assessor.js'
import { awaitingFollowers } from './deployment.js'
import { addressesOf } from './hold.js'
import { catchingUp, unreached } from './wreckage.js'

export interface Choice {
  toIssue: CertificateResource[]
  /** Issued, or half rotated, by an earlier run. */
  toDeploy: CertificateResource[]
  unapproved: CertificateResource[]
  /** Due, with no way for certgate to renew them. */
  beyondReach: CertificateResource[]
}

/** `requested` is undefined where no approval is needed. */
export function choose(
  assessor: Assessor,
  full: Snapshot,
  requested: readonly Requested[] | undefined,
  broken: readonly CertificateResource[] = [],
): Choice {
  const patterns = assessor.settings.options.certificates
  const watched = full.certs.filter((cert) => !isIgnored(cert.resource.address, assessor.policy) && !isLeaving(cert))
  const named = unique(patterns.flatMap((pattern) => namedBy(pattern, full)))
  const needed = patterns.length > 0 ? named : watched.filter((cert) => broken.includes(cert) || needsIssuing(cert))
  // A plan that failed cannot show whether the provider would renew it.
  const wanted = needed.filter(
    (cert) => isRenewable(cert) && (full.plan.errored || isIssuing(cert) || cert.spec.renewal?.replaceable),
  )
  const toIssue = wanted.filter((cert) => !requested || isApproved(cert, requested, assessor))
  const awaited = awaitingFollowers(full)
  const settled = addressesOf([...wanted, ...broken])
  const unfinished = watched.filter(
    (cert) => (isUnfinished(cert, watched) || awaited.includes(cert)) && !settled.includes(cert.resource.address),
  )
  const own = originals(full).filter((cert) => cert.sources.length === 0)
  return {
    toIssue,
    toDeploy: patterns.length > 0 ? [] : unfinished,
    unapproved: wanted.filter((cert) => !toIssue.includes(cert)),
    beyondReach: needed.filter((cert) => own.includes(cert) && !wanted.includes(cert)),
  }
}

function isLeaving({ resource }: CertificateResource): boolean {
  return !resource.deposed && ['delete', 'forget'].includes(actionOf(resource))
}

/** One that is on its way to its consumers was only just issued, even if its window says that it is due. */
function needsIssuing(cert: CertificateResource): boolean {
  return !cert.resource.deposed && isDue(cert) && (cert.expiry.critical || catchingUp(cert).length === 0)
}

function namedBy(pattern: string, { certs }: Snapshot): CertificateResource[] {
  const issuers = certs.filter(({ spec, resource }) => spec.role === 'issuer' && !resource.deposed)
  const found = issuers.filter(({ resource }) => matchesAddress(pattern, resource.address))
  if (found.length === 0) {
    throw badInput(
      `${code(pattern)} names no certificate that this root issues.`,
      `Give one address a line. This root has: ${codeList(addressesOf(issuers), 20) || 'none'}.`,
    )
  }
  const stuck = found.find((cert) => !isIssuing(cert) && !cert.spec.renewal?.replaceable)
  if (!stuck) return found
  throw badInput(
    `${code(stuck.resource.address)} cannot be renewed early: replacing it is not safe.`,
    stuck.spec.renewal?.windowSetting
      ? `Raise \`${stuck.spec.renewal.windowSetting}\` until it is due, and run \`renew\`.`
      : 'Issue its successor as a second resource.',
  )
}

function isUnfinished(cert: CertificateResource, watched: readonly CertificateResource[]): boolean {
  const { resource, spec } = cert
  if (resource.deposed) return true
  return resource.tainted ? spec.role !== 'issuer' : unreached(cert).some((consumer) => watched.includes(consumer))
}

function isApproved(cert: CertificateResource, requested: readonly Requested[], assessor: Assessor): boolean {
  // An issuer that has lost its certificate is known by the copies that its consumers still hold.
  const copies = exists(cert) ? [cert] : downstream(cert)
  return copies.some(({ certificate, expiry }) =>
    isRequested(requested, {
      address: assessor.clean(cert.resource.address),
      fingerprint: certificate?.fingerprint ?? null,
      notAfter: expiry.notAfter === undefined ? null : timestamp(expiry.notAfter),
    }),
  )
}
