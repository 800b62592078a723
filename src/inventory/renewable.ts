import { isIssuing } from './changes.js'
import type { CertificateResource } from './types.js'

/** Whether an ordinary apply renews it once it is inside the provider's window. */
export function renewsByApply({ spec, settings, expiry }: CertificateResource): boolean {
  return spec.renewal?.automatic?.(settings) ?? expiry.window !== undefined
}

/** Whether `renew` has a way to reissue it. */
export function isRenewable(cert: CertificateResource): boolean {
  if (cert.spec.role !== 'issuer' || !cert.spec.renewal) return false
  return cert.spec.renewal.replaceable === true || renewsByApply(cert) || isIssuing(cert)
}
