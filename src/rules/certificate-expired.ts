import { renewalAdvice } from './renewal-advice.js'
import type { Context, Draft } from './rule.js'
import { originals } from './selection.js'
import { sentence, theCertificate } from './wording.js'

export function* certificateExpired(context: Context): Iterable<Draft> {
  for (const holder of originals(context)) {
    const { status, providerStatus } = holder.standing
    if (status !== 'expired' && status !== 'revoked') continue
    const why = providerStatus ? `is ${providerStatus}, its provider says` : 'is past its end'
    yield {
      about: holder,
      // The change under review may be the very one that mends it.
      severity: context.scanning ? 'block' : 'warn',
      message: `${sentence(theCertificate(holder, context.now))} ${why}. Clients will refuse it.`,
      fix: renewalAdvice(holder),
    }
  }
}
