import { unique } from '../../base/collections.js'
import { isDue } from '../../inventory/changes.js'
import type { Context, Draft, Rule } from '../rule.js'

export const planErrored: Rule = {
  id: 'plan-errored',
  severity: 'block',
  severityNote: 'the verdict is `error`',
  summary: 'The plan stopped halfway. Expiry is still read from its state. This rule cannot be waived or turned off.',
  example: 'A postcondition fails in a normal plan.',
  fix: 'Correct the error that the plan printed.',
  check,
}

function* check({ plan, certs }: Context): Iterable<Draft> {
  if (!plan.errored) return
  const hints = certs.filter(isDue).flatMap(({ spec }) => spec.renewal?.planErrorHint ?? [])
  yield {
    about: '',
    message: 'The plan ended in an error, so it is not whole. Expiry was read from its state.',
    fix: ['Correct the error that the plan printed.', ...unique(hints)].join(' '),
  }
}
