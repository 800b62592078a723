import type { CertificateResource } from '../../inventory/types.js'
import { differencesAt, isChanging, isCreated } from '../../plan/changes.js'
import type { Values } from '../../plan/types.js'
import type { Context } from '../rule.js'

/** A resource's values at one moment. */
export interface Held {
  cert: CertificateResource
  values: Values
}

/** The resources that the plan gives another certificate, key, chain or request, as they will be. */
export function given({ certs }: Context): Held[] {
  return certs.flatMap((cert) => {
    const values = cert.resource.change?.after
    return values && changesContents(cert) ? { cert, values } : []
  })
}

/** The resources as they are. In a plan, only those that keep what they have: it may be the repair of the others. */
export function kept({ certs, scanning }: Context): Held[] {
  return certs.flatMap((cert) => {
    const { before: values, deposed } = cert.resource
    return values && !deposed && (scanning || !changesContents(cert)) ? { cert, values } : []
  })
}

function changesContents({ resource, spec }: CertificateResource): boolean {
  if (!isChanging(resource)) return false
  if (isCreated(resource) || !resource.change?.after) return true
  const { certificate = [], input = [], key = [], chain = [], request = [], signerKey = [] } = spec
  return differencesAt(resource, [...certificate, ...input, ...key, ...chain, ...request, ...signerKey]).length > 0
}
