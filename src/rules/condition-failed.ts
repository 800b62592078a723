import { code } from '../base/text.js'
import { isAboutCertificate } from './conditions.js'
import { renewalAdvice } from './renewal-advice.js'
import type { Context, Draft } from './rule.js'

export function* conditionFailed(context: Context): Iterable<Draft> {
  const failed = context.plan.checks.filter(({ status }) => status === 'fail')
  const messages = context.scrub(failed.map((check) => check.messages.join(' ')))
  for (const [at, check] of failed.entries()) {
    const holder = context.byAddress.get(check.address)
    const message = messages[at]
    yield {
      about: holder ?? check.address,
      severity: isAboutCertificate(check, context) ? 'warn' : 'notice',
      message: `A condition of ${code(check.address)} fails${message ? `: ${code(message)}` : '.'}`,
      fix:
        holder && holder.standing.status !== 'valid'
          ? renewalAdvice(holder)
          : 'Do what its message asks, or correct the condition.',
    }
  }
}
