import { exists, upstream } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { actionOf } from '../plan/changes.js'

/** Whether it has a certificate of its own, as opposed to pointing at one. */
export function holdsCertificate({ spec, now, standing }: Holder): boolean {
  if (now.leaves.length > 0 || standing.notAfter !== undefined) return true
  return spec.role !== 'binding' && !spec.optional
}

/** One holder for each certificate that is staying: copies of an issuer's present certificate are left out. */
export function originals({ holders }: Inventory): Holder[] {
  return holders.filter(
    (holder) =>
      exists(holder) &&
      holdsCertificate(holder) &&
      !holder.resource.deposed &&
      !['delete', 'forget'].includes(actionOf(holder.resource)) &&
      !upstream(holder).some((source) => isCopy(holder, source)),
  )
}

function isCopy({ certificate, standing }: Holder, source: Holder): boolean {
  if (source.resource.deposed || standing.providerStatus || standing.notAfter === undefined) return false
  return certificate && source.certificate
    ? certificate === source.certificate
    : standing.notAfter === source.standing.notAfter
}
