import { nextChance, obstacleAt, obstacleNamed } from '../../base/calendar.js'
import { code, shellWord } from '../../base/text.js'
import { DAY, calendarDate } from '../../base/time.js'
import { criticalFrom } from '../../inventory/expiry.js'
import { isRenewable } from '../../inventory/renewable.js'
import type { Context, Draft, Rule } from '../rule.js'
import { originals } from '../shared/selection.js'
import { sentence, theCertificate } from '../shared/wording.js'

const WARNING_TIME = 30 * DAY

export const criticalBeforeRenewal: Rule = {
  id: 'critical-before-renewal',
  severity: 'warn',
  severityNote: 'notice while it is not due, and its last chance is more than 30 days away',
  summary:
    'From the time that the certificate is due until it turns critical, `freezes` and `renewal-hours` allow no renewal. `renew` then goes in spite of them, with little time left for a failure.',
  example:
    'A certificate falls due on 22 December and expires on 10 January, and a freeze lasts from 20 December to 6 January.',
  fix: 'Renew it by name before the freeze, or widen its renewal window or the hours.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  const { calendar = {}, now } = context
  if (!calendar.freezes && !calendar['renewal-hours']) return
  for (const cert of originals(context).filter(isRenewable)) {
    const { renewAt, status } = cert.expiry
    const critical = criticalFrom(cert)
    if (renewAt === undefined || cert.expiry.critical || critical <= now) continue
    const due = status === 'due' ? now : Math.max(now, renewAt)
    const obstacle = obstacleAt(calendar, due)
    if (!obstacle || nextChance(calendar, due) <= critical) continue
    const isNear = nextChance(calendar, Math.min(due, now + WARNING_TIME)) > critical
    const byName = code(`certgate renew --certificates ${shellWord(cert.resource.address)}`)
    const window = cert.spec.renewal?.windowSetting
    yield {
      about: cert,
      severity: isNear ? 'warn' : 'notice',
      message: `${sentence(theCertificate(cert, now))} ${due > now ? `falls due on ${calendarDate(due)}` : 'is due'}, but ${obstacleNamed(obstacle)} allows no renewal before it turns critical on ${calendarDate(critical)}. \`renew\` will then go at once, with little time left if the issuer fails.`,
      fix:
        obstacle === 'renewal-hours'
          ? `Allow more days in \`renewal-hours\`${window ? `, or raise ${code(window)}` : ''}. To renew it now, run ${byName}.`
          : `Run ${byName} ${obstacleAt(calendar, now) === obstacle ? 'at a time that suits you' : 'shortly before the freeze'}, or shorten the freeze.`,
    }
  }
}
