import { DAY, calendarDate, roughly } from '../../base/time.js'
import type { CertificateResource } from '../../inventory/types.js'
import type { Context, Draft } from '../rule.js'
import { originals } from '../shared/selection.js'
import { theCertificate } from '../shared/wording.js'

// Long enough to sit out a weekend.
const SHORTEST_WINDOW = 3 * DAY

export function* windowUnworkable(context: Context): Iterable<Draft> {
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
  if (window < Math.min(SHORTEST_WINDOW, lifetime / 10)) {
    return {
      fix,
      why: `It opens on ${calendarDate(notAfter - window)}, ${roughly(window)} before the end: too late to recover from a failure.`,
    }
  }
  return spec.renewal?.windowFault?.(settings, notAfter - window)
}
