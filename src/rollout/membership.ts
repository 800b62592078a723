import { getsNewCertificate, upstream } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { actionOf } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import type { Baseline } from './baseline.js'
import { blocksOf, realChanges } from './hold.js'
import { hasKnownChange, unknownArguments } from './known-changes.js'
import { isLostBinding } from './wreckage.js'

/** The changes that make up a renewal, and those that cannot be parted from it. */
export interface Membership {
  members: Resource[]
  /** Members that also have a change of their own. */
  mixed: Resource[]
}

/** For certificates that the plan issues: what plans differently, or not at all, without the renewal. */
export function membersOfIssuance(
  issuers: readonly CertificateResource[],
  planned: Snapshot,
  baseline: Baseline,
  dependencies: Dependencies,
): Membership {
  const below = dependencies.below(blocksOf(issuers))
  const addresses = new Set(issuers.map(({ resource }) => resource.address))
  const members = realChanges(planned).filter((resource) => {
    if (addresses.has(resource.address)) return true
    if (!below.has(resource.block) || resource.deposed) return false
    const cert = planned.byAddress.get(resource.address)
    const consumes =
      cert !== undefined &&
      getsNewCertificate(cert) &&
      upstream(cert).some(({ resource: source }) => addresses.has(source.address))
    if (actionOf(resource) === 'create') return consumes && isLostBinding(cert)
    if (actionOf(resource) === 'delete') return baseline.hasOwnChange(resource) === false
    const own = baseline.hasOwnChange(resource)
    if (own === undefined) return consumes || awaitsSomething(resource, planned)
    return !own || consumes || !baseline.plansAlike(resource)
  })
  const mixed = members.filter(
    (resource) =>
      !resource.deposed &&
      actionOf(resource) !== 'create' &&
      !resource.tainted &&
      (baseline.hasOwnChange(resource) ?? hasKnownChange(resource, planned)),
  )
  return { members, mixed }
}

export function awaitsSomething(resource: Resource, planned: Snapshot): boolean {
  return resource.change?.reason === 'replace_by_triggers' || unknownArguments(resource, planned).length > 0
}
