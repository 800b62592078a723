import { renewalAdvice } from '../shared/renewal-advice.js'
import type { Context, Draft } from '../rule.js'
import { originals } from '../shared/selection.js'
import { sentence, theCertificate } from '../shared/wording.js'

export function* certificateExpired(context: Context): Iterable<Draft> {
  for (const cert of originals(context)) {
    const { status, providerStatus } = cert.expiry
    if (status !== 'expired' && status !== 'revoked') continue
    const why = providerStatus ? `is ${providerStatus}, its provider says` : 'is past its end'
    yield {
      about: cert,
      // The change under review may be the very one that mends it.
      severity: context.scanning ? 'block' : 'warn',
      message: `${sentence(theCertificate(cert, context.now))} ${why}. Clients will refuse it.`,
      fix: renewalAdvice(cert),
    }
  }
}
