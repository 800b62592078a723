import { issuedFirstIn, orderOf } from '../decide/issue-order.js'
import { certificatesWith } from '../decide/outcome.js'
import { partedPairs } from '../decide/parted-pairs.js'
import { blocksToSkip } from '../decide/skip.js'
import { unseenUsers } from '../decide/unseen-users.js'
import { canIssue, type Terms } from '../decide/what-to-renew.js'
import { downstream, isIssuing } from '../inventory/changes.js'
import { addressesOf } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { actionOf } from '../plan/changes.js'
import type { Finding } from '../rules/finding.js'
import { skipFindings } from '../rules/run/left-out.js'
import { unrefreshedFinding } from '../rules/run/not-refreshed.js'
import { isUnboundFirst } from '../rules/shared/order.js'
import { risksOf } from './gate.js'
import { abilitiesOf, type OpenRoot, type Planned } from './open-root.js'
import { consultOthers } from './other-roots.js'
import { type Release } from './release.js'
import { planRenewal, unaffectedBy, type Renewal } from './renewal.js'
import { underPolicy } from './root.js'

/** Whether `renew` would be allowed to issue a certificate. Asked only at step 5. */
export type Approval = () => Promise<Terms['isApproved']>

/** What `plan` and `apply` both say of how the release goes out. */
export function releaseFindings({ root, skip, unrefreshed }: Release): Finding[] {
  return underPolicy(root, [
    ...(skip ? skipFindings(skip) : []),
    ...(unrefreshed ? [unrefreshedFinding(unrefreshed)] : []),
  ])
}

/** Step 5, where it is allowed and would pass the gate: the renewal that stands in the release's way. */
export async function renewalFirst({ root, whole, skip }: Release, approval: Approval): Promise<Renewal | undefined> {
  if (!skip?.causes.length || !root.settings.hold) return undefined
  const isApproved = await approval()
  // A new key must not be made for an issuer that is likely to fail.
  const isSafe = (cert: CertificateResource): boolean =>
    !root.base.withoutRefresh || blocksToSkip([cert], whole).length === 1
  const isWanted = (cert: CertificateResource): boolean =>
    !root.base.withoutRefresh || isIssuing(cert) || cert.expiry.status !== 'valid'
  const deferred = certificatesWith('deferred', skip.timing)
  const certs = skip.causes
    .filter(({ resource }) => !deferred.includes(resource.address))
    .filter((cert) => canIssue(cert, whole) && isApproved(cert) && isSafe(cert) && isWanted(cert))
  if (certs.length === 0 || (whole.plan.errored && root.base.withoutRefresh)) return undefined
  const renewal = await planRenewal(root, whole, certs)
  const blocking = root.settings.options['break-glass']
    ? []
    : renewal.risks.filter(({ severity }) => severity === 'block')
  return { ...renewal, entries: unaffectedBy(blocking, renewal) }
}

/** For a run that applies nothing: the release as it would be once what has to go before it has gone. */
export async function foresee(release: Release, approval: Approval): Promise<Release & { before?: Finding[] }> {
  const { root, skip, toSettle } = release
  if (!skip) return release
  if (toSettle) {
    // What only the override's own update disturbs waits for no certificate.
    const risks = risksOf(root, toSettle.held).filter(
      ({ rule, address }) => skip.lost.includes(address) && rule !== 'unbind-before-issue',
    )
    return { ...release, held: toSettle.certs, skip: undefined, before: risks }
  }
  const renewal = await renewalFirst(release, approval)
  const issued = renewal?.entries.map(({ address }) => address) ?? []
  const renewsFirst = skip.causes.length > 0 && addressesOf(skip.causes).every((address) => issued.includes(address))
  return { ...release, skip: { ...skip, renewsFirst }, before: renewal?.risks }
}

/** What the gate would say of the release. A risk that issuing first removes is still a warning, for a plain apply. */
export async function releaseRisks({
  root,
  whole,
  planned,
  before = [],
}: Release & { before?: Finding[] }): Promise<Finding[]> {
  if (!planned) return before
  await consultOthers(root, planned)
  const risks = risksOf(root, planned, await issuedFirst(root, planned))
  const removed = risksOf(root, planned).filter(
    (one) =>
      one.severity === 'block' && !risks.some(({ rule, address }) => rule === one.rule && address === one.address),
  )
  const isRestated = ({ rule, address }: Finding): boolean =>
    rule === 'binding-gap' && removed.some((one) => one.address === address)
  return [
    ...before,
    ...underPolicy(root, partedPairs(planned, whole, root.history.journal)),
    ...risks.filter((one) => !isRestated(one)),
    ...removed.map((one): Finding => ({ ...one, severity: 'warn' })),
  ]
}

/** The certificates that the release itself needs, and that can be issued in an apply of their own. */
export async function issuedFirst(root: OpenRoot, planned: Planned): Promise<Set<string>> {
  if (!planned.certs.some(isIssuing)) return new Set()
  const abilities = await abilitiesOf(root)
  // One apply would destroy a user before issuing, or revoke the old certificate while a user is not given the new one.
  const mustKeepOld = (cert: CertificateResource): boolean =>
    (actionOf(cert.resource) === 'create-delete' && downstream(cert).some(isUnboundFirst)) ||
    unseenUsers(cert, planned).length > 0
  const certs = planned.certs.filter(isIssuing)
  return issuedFirstIn(
    planned,
    abilities,
    certs.filter((cert) => orderOf(cert, planned, abilities) === 'first' || mustKeepOld(cert)),
  )
}
