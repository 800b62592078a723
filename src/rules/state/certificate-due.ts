import { obstacleAt, obstacleNamed, type Obstacle } from '../../base/calendar.js'
import { calendarDate } from '../../base/time.js'
import { isRenewable } from '../../inventory/renewable.js'
import type { Context, Draft, Rule } from '../rule.js'
import { renewalAdvice } from '../shared/renewal-advice.js'
import { watched } from '../shared/selection.js'
import { sentence, theCertificate } from '../shared/wording.js'

export const certificateDue: Rule = {
  id: 'certificate-due',
  severity: 'warn',
  summary: 'The certificate is inside its renewal window. A copy in a store raises no second finding.',
  example: 'An ACME certificate with `min_days_remaining = 30` has 20 days left.',
  fix: 'Run `renew`. The finding says what to do for a certificate that `renew` cannot reissue.',
  check,
}

function unlessNamed(obstacle: Obstacle): string {
  return ` Because of ${obstacleNamed(obstacle)}, \`renew\` waits for now, unless \`certificates\` names the certificate.`
}

function* check(context: Context): Iterable<Draft> {
  const obstacle = obstacleAt(context.calendar ?? {}, context.now)
  for (const cert of watched(context)) {
    const { status, critical, notAfter } = cert.expiry
    if (status !== 'due') continue
    const end = notAfter ? ` It expires on ${calendarDate(notAfter)}.` : ''
    yield {
      about: cert,
      message: `${sentence(theCertificate(cert, context.now))} is ${critical ? 'about to expire' : 'due for renewal'}.${end}`,
      fix: renewalAdvice(cert) + (obstacle && !critical && isRenewable(cert) ? unlessNamed(obstacle) : ''),
    }
  }
}
