import { getsNewCertificate, isIssuing, isUnknown, serves, upstream } from '../../inventory/changes.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, isDestroyedFirst } from '../../plan/changes.js'
import type { Context } from '../rule.js'

export function isIssuedFirst(cert: CertificateResource, { issuedFirst }: Context): boolean {
  return issuedFirst?.has(cert.resource.address) === true && isIssuing(cert)
}

/** Whether it is destroyed before its consumers can move. */
export function goesFirst(cert: CertificateResource, context: Context): boolean {
  return isDestroyedFirst(cert.resource) && !cert.resource.deposed && !isIssuedFirst(cert, context)
}

export function isUnboundFirst(cert: CertificateResource): boolean {
  if (!serves(cert) || actionOf(cert.resource) !== 'delete-create') return false
  // A type that nobody listed may be a whole machine, replaced for reasons of its own.
  return cert.provider ? cert.before.leaves.length + cert.before.pointers.length > 0 : getsNewCertificate(cert)
}

/** An unknown id is no wait for a certificate if the store behind it already has the bytes in hand. */
export function awaitsCertificate(cert: CertificateResource, context: Context): boolean {
  if (!isUnknown(cert)) return false
  const sources = upstream(cert)
  const issuers = [...sources, ...(sources.length > 0 ? [] : sourcesOfChain(cert, context))].filter(isIssuing)
  if (issuers.length > 0) return !issuers.every((issuer) => isIssuedFirst(issuer, context))
  if (sources.length > 0) return sources.some(lacksNewBytes)
  // It keeps what it names, so what is unknown is only what its provider fills in.
  const { before, after } = cert
  return before.leaves.length > 0 || after.pointers.length === 0 || after.pointers.length < before.pointers.length
}

/** A chain by itself is linked to no issuer, though it comes with each new certificate. */
function sourcesOfChain({ resource, spec }: CertificateResource, { graph, byBlock }: Context): CertificateResource[] {
  return (spec.input ?? [])
    .flatMap((path) => graph.inputsOf(resource.block, path).targets)
    .flatMap(({ block, attribute }) => (byBlock.get(block) ?? []).filter((one) => one.spec.chain?.includes(attribute)))
}

function lacksNewBytes(store: CertificateResource): boolean {
  const isOrdered = store.spec.role === 'store' && store.spec.serviceWindow !== undefined
  return getsNewCertificate(store) && (isUnknown(store) || isOrdered) && store.after.leaves.length === 0
}
