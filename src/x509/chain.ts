import { isSignedBy, type Certificate } from './certificate.js'

/** The certificates of a bundle that issued none of the others, end-entity ones where there are any. */
export function leavesOf(bundle: readonly Certificate[]): Certificate[] {
  if (bundle.length < 2) return [...bundle]
  const issuers = new Set(bundle.filter((one) => !one.selfSigned).map((one) => one.issuer))
  const ends = bundle.filter((one) => !issuers.has(one.subject))
  const entities = ends.filter((one) => !one.isCa)
  return entities.length > 0 ? entities : ends
}

/** The authorities above a certificate, nearest first. Of cross-signed twins, the one that lasts longer. */
export function pathAbove(certificate: Certificate, pool: readonly Certificate[]): Certificate[] {
  const path: Certificate[] = []
  for (let current = certificate; !current.selfSigned;) {
    const child = current
    const parent = pool
      .filter((one) => one !== certificate && !path.includes(one) && isSignedBy(child, one))
      .sort((a, b) => b.notAfter - a.notAfter)[0]
    if (!parent) break
    path.push(parent)
    current = parent
  }
  return path
}
