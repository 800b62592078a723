import type { Context, Draft, Rule } from '../rule.js'
import { renewalAdvice } from '../shared/renewal-advice.js'
import { watched } from '../shared/selection.js'
import { sentence, theCertificate } from '../shared/wording.js'

export const certificateExpired: Rule = {
  id: 'certificate-expired',
  severity: 'block',
  severityNote: 'warn outside `scan`',
  summary:
    'It has expired, or its provider calls it revoked, failed or expired. A plan only warns, since it may be the repair.',
  example: 'An `aws_acm_certificate` has the status `REVOKED`.',
  fix: 'Run `renew`, or replace it.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of watched(context)) {
    const { status, providerStatus } = cert.expiry
    if (status !== 'expired' && status !== 'revoked') continue
    const why = providerStatus
      ? `${providerStatus === 'revoked' ? 'is' : 'has'} ${providerStatus}, its provider says`
      : 'has expired'
    yield {
      about: cert,
      // The change under review may be the very one that mends it.
      severity: context.scanning ? 'block' : 'warn',
      message: `${sentence(theCertificate(cert, context.now))} ${why}. Clients will refuse it.`,
      fix: renewalAdvice(cert),
    }
  }
}
