import { code, codeList } from '../../base/text.js'
import { calendarDate } from '../../base/time.js'
import { isIssuing } from '../../inventory/changes.js'
import { issuerOf } from '../../inventory/expiry.js'
import { isRenewable } from '../../inventory/renewable.js'
import type { CertificateResource } from '../../inventory/types.js'
import type { Context } from '../rule.js'
import { toDeploy, toRenew } from './commands.js'
import { renewByApplyHcl } from './window-advice.js'

/** How this kind of certificate gets renewed. */
export function renewalAdvice(cert: CertificateResource, context: Context): string {
  const { spec, provider, settings, expiry } = cert
  const issuer = issuerOf(cert)
  if (cert.resource.mode === 'data')
    return 'Renew the certificate where it is managed, then apply this root, which only looks it up.'
  if (expiry.cutShort && (spec.expiryIsArgument ?? !provider) && cert.certificate) {
    return `Set a later date in ${codeList(spec.expiry ?? [])}, and apply. The service goes by that date, though the certificate itself lasts until ${calendarDate(cert.certificate.notAfter)}.`
  }
  if (spec.serviceWindow?.(settings, expiry.lifetime ?? 1) && (!issuer || issuer === cert)) {
    if (expiry.providerStatus === 'revoked')
      return 'Ask the service why it revoked the certificate, correct that, and then replace the resource.'
    const check = 'Check the domain validation and the CAA records'
    return (
      spec.stalled?.(cert.resource.before ?? {})?.fix ??
      (expiry.providerStatus
        ? `${check}, and then replace the resource.`
        : `The service should have renewed the certificate. ${check}, and replace the resource if its renewal has failed.`)
    )
  }
  if (issuer && issuer !== cert) return toDeploy(context)
  if (!provider)
    return 'Get a new certificate from its issuer, give it to this resource, and apply. certgate does not replace a resource that only contains a certificate.'
  if (!issuer) return 'Get a new certificate from its issuer, put it in the configuration, and apply.'
  if (context.hasOwnPlan && isIssuing(cert)) return 'This plan renews the certificate. Apply it once nothing blocks it.'
  if (isRenewable(cert)) return toRenew(cert.resource.address, context)
  const enable = renewByApplyHcl(cert)
  return enable
    ? `Set ${code(enable)}, then ${context.hasOwnPlan ? 'apply' : 'run `certgate renew`'}.`
    : 'Add a second resource for the new certificate, point what uses the old one at it, and then remove the old resource.'
}
