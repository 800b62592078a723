import { code, codeList } from '../../base/text.js'
import { calendarDate } from '../../base/time.js'
import { issuerOf } from '../../inventory/expiry.js'
import { isRenewable } from '../../inventory/renewable.js'
import type { CertificateResource } from '../../inventory/types.js'
import { renewByApplyHcl } from './window-advice.js'
import { named } from './wording.js'

/** How this kind of certificate gets renewed. */
export function renewalAdvice(cert: CertificateResource): string {
  const { spec, provider, settings, expiry } = cert
  const issuer = issuerOf(cert)
  if (cert.resource.mode === 'data')
    return 'This root only looks it up. Renew it where it is managed, then apply this root.'
  if (expiry.cutShort && (spec.expiryIsArgument ?? !provider) && cert.certificate) {
    return `The service goes by ${codeList(spec.expiry ?? [])}, though the certificate itself lasts until ${calendarDate(cert.certificate.notAfter)}. Set a later date, and apply.`
  }
  if (spec.serviceWindow?.(settings, expiry.lifetime ?? 1) && (!issuer || issuer === cert)) {
    return (
      spec.stalled?.(cert.resource.before ?? {})?.fix ??
      'The service should have renewed it. Check its domain validation and its CAA records; replace it if it has failed.'
    )
  }
  if (issuer && issuer !== cert) return `Run certgate \`renew\`, which deploys the certificate of ${named(issuer)}.`
  if (!provider)
    return 'Renew it where it was made, and apply. certgate does not replace a resource that only contains a certificate.'
  if (!issuer) return 'Get a new certificate from its issuer, put it in the configuration, and apply.'
  if (isRenewable(cert)) return 'Run certgate `renew`, which issues it before it touches a consumer.'
  const enable = renewByApplyHcl(cert)
  return enable
    ? `Set ${code(enable)}, then run certgate \`renew\`.`
    : 'Issue its successor as a second resource, move its consumers, and then remove it.'
}
