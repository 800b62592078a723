import { code } from '../../base/text.js'
import { isChanging } from '../../plan/changes.js'
import { isAboutCertificate } from '../shared/conditions.js'
import type { Context, Draft, Rule } from '../rule.js'

const HCL = `check "certificate" {
  assert {
    condition     = timecmp(timeadd(plantimestamp(), "720h"), local.not_after) < 0
    error_message = "The certificate expires within 30 days."
  }
}`

export const conditionUnknown: Rule = {
  id: 'condition-unknown',
  severity: 'notice',
  summary: 'A condition that a plan cannot evaluate guards nothing until an apply is half done.',
  example: 'It compares the expiry with `timestamp()`.',
  fix: 'Use `plantimestamp()` in a `check` block.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  const { plan, certs } = context
  // While a certificate is about to change, or was not planned, "unknown" is the right answer.
  if (plan.partial || plan.errored || certs.some(({ resource }) => isChanging(resource))) return
  for (const check of plan.checks) {
    if (check.status !== 'unknown' || !isAboutCertificate(check, context)) continue
    if (check.kind === 'resource' && !plan.byId.get(check.address)?.before) continue
    yield {
      about: context.byAddress.get(check.address) ?? check.address,
      message: `A condition of ${code(check.address)} cannot be evaluated in a plan, so it guards nothing until an apply.`,
      fix: 'If it uses `timestamp()`, use `plantimestamp()` in a `check` block.',
      hcl: HCL,
    }
  }
}
