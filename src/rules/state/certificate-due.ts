import { calendarDate } from '../../base/time.js'
import { renewalAdvice } from '../shared/renewal-advice.js'
import type { Context, Draft } from '../rule.js'
import { originals } from '../shared/selection.js'
import { sentence, theCertificate } from '../shared/wording.js'

export function* certificateDue(context: Context): Iterable<Draft> {
  for (const cert of originals(context)) {
    const { status, critical, notAfter } = cert.expiry
    if (status !== 'due') continue
    const end = notAfter ? ` It ends on ${calendarDate(notAfter)}.` : ''
    yield {
      about: cert,
      message: `${sentence(theCertificate(cert, context.now))} is ${critical ? 'critically close to its end' : 'due for renewal'}.${end}`,
      fix: renewalAdvice(cert),
    }
  }
}
