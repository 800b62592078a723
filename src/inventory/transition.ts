import { reachable } from '../base/collections.js'
import { actionOf, changedPaths, differencesAt, isChanging, isCreated } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { isMarked } from '../plan/values.js'
import type { ResourceType } from '../providers/types.js'
import type { Holder } from './types.js'

/** Where the configuration hands a resource a certificate, or the name of one. */
export function certificatePaths(spec: ResourceType): string[] {
  return [...(spec.input ?? []), ...(spec.references ?? [])]
}

export function inputChanges(resource: Resource, spec: ResourceType): boolean {
  return differencesAt(resource, spec.input ?? []).length > 0
}

/** Whether the plan has an issuer make a certificate. */
export function isIssuing({ resource, spec }: Holder): boolean {
  if (spec.role !== 'issuer' || !isChanging(resource) || resource.deposed) return false
  if (isCreated(resource)) return true
  const paths = [...(spec.certificate ?? []), ...(spec.renewal?.paths ?? [])]
  return actionOf(resource) === 'update' && differencesAt(resource, paths).some(({ unknown }) => unknown)
}

/** Whether the plan gives it another certificate than it has, or may. */
export function getsNewCertificate(holder: Holder): boolean {
  const { resource, spec, now, next } = holder
  if (spec.role === 'issuer') return isIssuing(holder) || isReissuedByService(holder)
  if (!isChanging(resource) || !resource.change?.after) return false
  if (isUnknown(holder) || differencesAt(resource, [...(spec.references ?? []), ...(spec.revision ?? [])]).length > 0)
    return true
  return next.leaves.some((leaf) => !now.leaves.includes(leaf))
}

function isReissuedByService({ resource, spec }: Holder): boolean {
  if (!spec.reissuedBy || actionOf(resource) !== 'update') return false
  return changedPaths(resource).some((path) => spec.reissuedBy?.(path))
}

/** Whether what it is handed is known only after the apply. */
export function isUnknown({ resource, spec, next }: Holder): boolean {
  const marked = (paths: readonly string[] = []): boolean =>
    paths.some((path) => isMarked(resource.change?.unknown, path))
  // A type found by its bytes may echo them in a computed attribute, which is unknown even when the input is not.
  return spec.optional && next.leaves.length > 0 && !spec.references ? false : marked(certificatePaths(spec))
}

export function upstream(holder: Holder): Holder[] {
  return [...reachable([holder], ({ sources }) => sources.map(({ source }) => source))]
}

export function downstream(holder: Holder): Holder[] {
  return [...reachable([holder], ({ consumers }) => consumers.map(({ consumer }) => consumer))]
}

export function serves({ spec }: Holder): boolean {
  return spec.role === 'binding' || spec.serves === true
}

export function exists({ resource, now }: Holder): boolean {
  return resource.before !== undefined || now.leaves.length > 0
}

export function isDue({ standing }: Holder): boolean {
  return ['due', 'expired', 'revoked'].includes(standing.status)
}

export function revokesOnDestroy({ spec, stored, standing }: Holder): boolean {
  return !['expired', 'revoked'].includes(standing.status) && (spec.revocation?.applies(stored) ?? false)
}
