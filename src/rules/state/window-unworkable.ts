import { DAY, calendarDate, roughly } from '../../base/time.js'
import type { CertificateResource } from '../../inventory/types.js'
import type { Context, Draft, Rule } from '../rule.js'
import { originals } from '../shared/selection.js'
import { theCertificate } from '../shared/wording.js'

// Long enough to sit out a weekend.
const SHORTEST_WINDOW = 3 * DAY

export const windowUnworkable: Rule = {
  id: 'window-unworkable',
  severity: 'warn',
  summary:
    'A window as long as the lifetime renews on every apply. One shorter than both 3 days and a tenth of the lifetime leaves no time to recover. An ACME window that opens before the time that the CA suggests makes the apply sleep.',
  example: '`min_days_remaining = 1` on a 90-day certificate.',
  fix: 'Set the window to about a third of the lifetime.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of originals(context)) {
    const fault = cert.spec.role === 'issuer' ? faultOf(cert) : undefined
    if (!fault) continue
    yield {
      about: cert,
      message: `The renewal window of ${theCertificate(cert, context.now)} cannot work. ${fault.why}`,
      fix: fault.fix,
    }
  }
}

function faultOf({ spec, settings, expiry }: CertificateResource): { why: string; fix: string } | undefined {
  const { window, lifetime, notAfter } = expiry
  if (window === undefined || lifetime === undefined || notAfter === undefined) return undefined
  const fix = `Set \`${spec.renewal?.windowSetting ?? 'its window'}\` to about a third of the lifetime (${roughly(lifetime / 3)}).`
  if (window >= lifetime) {
    return {
      fix,
      why: `It is ${roughly(window)} and the certificate lives ${roughly(lifetime)}, so it is due from the moment that it is issued.`,
    }
  }
  if (Math.max(window, expiry.suggestedWindow ?? 0) < Math.min(SHORTEST_WINDOW, lifetime / 10)) {
    return {
      fix,
      why: `It opens on ${calendarDate(notAfter - window)}, ${roughly(window)} before the end: too late to recover from a failure.`,
    }
  }
  return spec.renewal?.windowFault?.(settings, notAfter - window)
}
