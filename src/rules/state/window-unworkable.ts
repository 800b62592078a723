import { DAY, roughly } from '../../base/time.js'
import { code } from '../../base/text.js'
import { nextLifetime } from '../../inventory/expiry.js'
import type { CertificateResource } from '../../inventory/types.js'
import type { Context, Draft, Rule } from '../rule.js'
import { originals } from '../shared/selection.js'
import { named, sentence } from '../shared/wording.js'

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
      message: `The renewal window of ${named(cert)} cannot work. ${fault.why}`,
      fix: fault.fix,
    }
  }
}

function faultOf(cert: CertificateResource): { why: string; fix: string } | undefined {
  const { spec, settings, expiry } = cert
  const { window, suggestedWindow = 0, notAfter } = expiry
  const lifetime = nextLifetime(cert)
  if (window === undefined || lifetime === undefined || notAfter === undefined) return undefined
  const setting = spec.renewal?.windowSetting ? code(spec.renewal.windowSetting) : 'the window'
  const fix = `Set ${setting} to about a third of the lifetime (${roughly(lifetime / 3)}).`
  if (window >= lifetime) {
    return {
      fix,
      why: `${sentence(setting)} (${roughly(window)}) is not less than the lifetime (${roughly(lifetime)}), so each new certificate is due at once.`,
    }
  }
  if (Math.max(window, suggestedWindow) < Math.min(SHORTEST_WINDOW, lifetime / 10)) {
    return {
      fix,
      why: `${sentence(setting)} leaves only ${roughly(window)} before expiry to recover from a failed renewal.`,
    }
  }
  return spec.renewal?.windowFault?.(settings, notAfter - window)
}
