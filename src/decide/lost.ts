import { isDue } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import type { Resource } from '../plan/types.js'

/**
 * A resource that uses a certificate and does not exist is the release's to create, unless it was deleted outside
 * Terraform or there are signs of a failed renewal.
 */
export function isLostConsumer({ id }: Resource, { byAddress }: Snapshot, renewing: readonly string[] = []): boolean {
  const cert = byAddress.get(id)
  return cert !== undefined && isLost(cert, renewing)
}

export function isLost({ resource, spec, sources }: CertificateResource, renewing: readonly string[] = []): boolean {
  if (resource.before || sources.length === 0) return false
  if (resource.recorded) return !spec.onRunner
  return sources.some(({ source }) => {
    if (!source.resource.before && source.spec.role !== 'issuer') return isLost(source, renewing)
    const isBroken = source.resource.tainted || source.hasDeposed
    if (isBroken || [...source.sources, ...source.consumers].some(({ stale }) => stale)) return true
    const isServed = source.consumers.some(({ consumer }) => consumer.resource.before ?? consumer.resource.recorded)
    return source.resource.before ? isDue(source) && !isServed : renewing.includes(source.resource.address)
  })
}
