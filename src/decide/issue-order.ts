import { isIssuing, revokesOnDestroy } from '../inventory/changes.js'
import { addressesOf } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { isDestroyed, isReplaced } from '../plan/changes.js'
import { combined, type Override, type PlanOptions } from '../plan/options.js'
import { isUtility } from '../providers/registry.js'

/** What certgate can add to a root, by the block that it would stand beside. */
export interface Abilities {
  canOverride: (block: string) => boolean
  canAddResource: (block: string) => boolean
}

export const ALL_ABILITIES: Abilities = { canOverride: () => true, canAddResource: () => true }

/**
 * `first`: in an apply of its own, since destroying the old object harms nothing. `keep-old`: the same, with the old
 * object left deposed until the new certificate is deployed. `together`: in one apply with what uses it.
 */
export type Order = 'first' | 'keep-old' | 'together'

export function orderOf(cert: CertificateResource, snapshot: Snapshot, abilities: Abilities): Order {
  const { resource, spec } = cert
  if (spec.provisioning) return 'together'
  const isDestroying = isIssuing(cert) ? isDestroyed(resource) : spec.renewal?.replaceable === true
  if (!isDestroying || !mustOutlive(cert)) return 'first'
  const createsFirst = resource.change?.action === 'create-delete' || canCreateFirst(cert, [cert], snapshot, abilities)
  return createsFirst && abilities.canAddResource(resource.block) ? 'keep-old' : 'together'
}

/** Whether its object must stay until nothing uses its certificate. */
function mustOutlive(cert: CertificateResource): boolean {
  return revokesOnDestroy(cert) || cert.spec.ids !== undefined
}

/** Whether an earlier issuance left an old object of this certificate that must stay for now. */
export function hasOldToKeep(address: string, { certs }: Snapshot): boolean {
  return certs.some((one) => one.resource.deposed && one.resource.address === address && mustOutlive(one))
}

export function issuedFirstIn(snapshot: Snapshot, abilities: Abilities, certs = snapshot.certs): Set<string> {
  return new Set(
    addressesOf(certs.filter((cert) => isIssuing(cert) && orderOf(cert, snapshot, abilities) !== 'together')),
  )
}

function canCreateFirst(
  { spec, stored, resource }: CertificateResource,
  issuers: readonly CertificateResource[],
  { plan, graph }: Snapshot,
  { canOverride }: Abilities,
): boolean {
  if (!(resource.before ?? resource.recorded) || !spec.renewal?.createFirst?.(stored) || !canOverride(resource.block))
    return false
  // The setting spreads to everything above it, where a fixed name could collide.
  const above = graph.above([resource.block])
  return !plan.resources.some(
    (other) =>
      above.has(other.block) &&
      isReplaced(other) &&
      !isUtility(other.type) &&
      !addressesOf(issuers).includes(other.address),
  )
}

/** What makes a plan renew those of these certificates that it would not renew by itself. */
export function forcing(
  certs: readonly CertificateResource[],
  snapshot: Snapshot,
  withoutRefresh = false,
): PlanOptions {
  // Inside a window that the CA suggests, each refresh draws anew whether to renew.
  const isSure = (cert: CertificateResource): boolean => isIssuing(cert) && cert.expiry.suggestedWindow === undefined
  const forced = certs.filter(
    (cert) =>
      (cert.resource.before ?? cert.resource.recorded) && (withoutRefresh || !isSure(cert) || snapshot.plan.errored),
  )
  return {
    replaces: addressesOf(forced.filter(({ spec }) => spec.renewal?.replaceable)),
    overrides: forced.flatMap((cert) => {
      const attributes = isSure(cert) ? undefined : reissuing(cert, snapshot.now)
      return attributes ? { block: cert.resource.block, attributes } : []
    }),
  }
}

export function reissuing({ spec, stored, expiry }: CertificateResource, now: number): Override['attributes'] {
  return spec.renewal?.replaceable ? undefined : spec.renewal?.reissue?.(stored, (expiry.notAfter ?? now) - now)
}

/** With these options a failed issuance leaves the old certificate in the state, and a successful one leaves it valid. */
export function issuing(
  issuers: readonly CertificateResource[],
  snapshot: Snapshot,
  abilities: Abilities,
): PlanOptions {
  // A saved refresh would erase a due certificate of such a provider, and with it the old key.
  const withoutRefresh = issuers.some(({ spec, stored }) => spec.renewal?.vanishesWhenDue?.(stored))
  const overrides = issuers
    .filter((cert) => canCreateFirst(cert, issuers, snapshot, abilities))
    .map(({ resource }) => ({ block: resource.block, createFirst: true }))
  const keepOld = issuers.filter(
    (cert) => orderOf(cert, snapshot, abilities) === 'keep-old' || hasOldToKeep(cert.resource.address, snapshot),
  )
  return combined(
    { withoutRefresh, overrides, keepOld: addressesOf(keepOld).filter((one) => abilities.canAddResource(one)) },
    withoutRetiring(issuers),
  )
}

/** Some issuers keep the old and the new certificate in one object, which retiring the old one would disable. */
export function withoutRetiring(certs: readonly CertificateResource[]): PlanOptions {
  return combined({}, ...certs.map(({ spec, stored }) => ({ env: spec.renewal?.withoutRetiring?.(stored)?.env })))
}
