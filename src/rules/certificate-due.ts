import { calendarDate } from '../base/time.js'
import { renewalAdvice } from './renewal-advice.js'
import type { Context, Draft } from './rule.js'
import { originals } from './selection.js'
import { sentence, theCertificate } from './wording.js'

export function* certificateDue(context: Context): Iterable<Draft> {
  for (const holder of originals(context)) {
    const { status, critical, notAfter } = holder.standing
    if (status !== 'due') continue
    const end = notAfter ? ` It ends on ${calendarDate(notAfter)}.` : ''
    yield {
      about: holder,
      message: `${sentence(theCertificate(holder, context.now))} is ${critical ? 'critically close to its end' : 'due for renewal'}.${end}`,
      fix: renewalAdvice(holder),
    }
  }
}
