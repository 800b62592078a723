import { unique } from '../base/collections.js'
import { isIssuing } from '../inventory/changes.js'
import type { Journal } from '../inventory/journal.js'
import { addressesOf, certsAt, realChanges } from '../inventory/select.js'
import { timersOf } from '../inventory/timers.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { overlaps } from '../plan/values.js'
import { isIgnored, type Policy } from '../rules/policy.js'
import { renewalsIn } from './hold.js'
import { halfReplaced } from './key-change.js'
import { rejectedIn } from './new-certificate.js'
import { blocksToSkip } from './skip.js'
import { changesOf } from './unrelated-changes.js'

/** The certificates that a release leaves to `renew`. Any other that the plan issues cannot wait. */
export interface Renewals {
  /** What depends on them can go on with the certificate in the state. */
  waiting: CertificateResource[]
  /** The state has no certificate for them that may be deployed. */
  stuck: CertificateResource[]
}

export function sortRenewals(
  whole: Snapshot,
  given: { journal: Journal; broken: readonly string[]; policy: Policy },
): Renewals {
  const { journal, policy } = given
  const broken = certsAt(given.broken, whole)
  const due = unique([...renewalsIn(whole), ...broken])
  const keyless = halfReplaced(journal, whole).map(({ address }) => address)
  const unusable = [...rejectedIn(journal, whole), ...certsAt(keyless, whole)]
  if (due.length + unusable.length === 0) return { waiting: [], stuck: [] }
  const changes = changesOf(whole, { renewing: addressesOf(due), journal })
  const cannotWait = (cert: CertificateResource): boolean => {
    const { resource, spec, expiry, settings } = cert
    if (broken.includes(cert)) return false
    if (expiry.status === 'expired' && spec.renewal?.renewsAtEnd?.(settings)) return true
    return (
      isIssuing(cert) &&
      changes.some(
        (change) =>
          change.resource === resource && change.other === 'release' && forcesReplacement(change.arguments, cert),
      )
    )
  }
  // The timer made a new key before the issuer failed.
  const hasNewKey = (cert: CertificateResource): boolean =>
    cert.expiry.timed === true && timersOf(cert, whole).length === 0 && blocksToSkip([cert], whole).length > 1
  const left = due.filter((cert) => !cannotWait(cert))
  const stuck = unique([
    ...unusable,
    ...left.filter((cert) => !(cert.resource.before ?? cert.resource.recorded) || hasNewKey(cert)),
  ])
  // `renew` passes over an ignored certificate, so postponing one would let it expire unseen.
  const isWatched = ({ resource: { address } }: CertificateResource): boolean =>
    keyless.includes(address) || !isIgnored(address, policy)
  return { waiting: left.filter((cert) => isWatched(cert) && !stuck.includes(cert)), stuck: stuck.filter(isWatched) }
}

/** Whether any other change needs a new certificate, the plan with the renewal postponed shows. */
function forcesReplacement(changed: readonly string[], { resource }: CertificateResource): boolean {
  return changed.length === 0 || changed.some((name) => resource.change?.forcedBy.some((path) => overlaps(path, name)))
}

/** Step 3: nothing that is out of reach may be critical, or be changed by the release. */
export function canGoWithoutRefresh(down: readonly string[], full: Snapshot, planned: Snapshot): boolean {
  // A plan that fails at an ACME account never gets to its certificates.
  const below = full.graph.below(down)
  const isCritical = full.certs.some(
    ({ resource: { block, deposed }, spec, expiry }) =>
      (down.includes(block) || (spec.role === 'issuer' && below.has(block))) && !deposed && expiry.critical,
  )
  return !isCritical && !realChanges(planned).some(({ block }) => down.includes(block))
}

/** Those of the certificates that keep `lost` from being applied. */
export function causesOfLoss(
  lost: readonly string[],
  certs: readonly CertificateResource[],
  whole: Snapshot,
): CertificateResource[] {
  const above = certs.filter(({ resource: { block } }) => {
    const below = whole.graph.below([block]).add(block)
    return lost.some((address) => below.has(blockOf(address)))
  })
  return lost.length > 0 && above.length === 0 ? [...certs] : above
}
