import type { Context, Draft } from '../rule.js'

export function* planErrored({ plan }: Context): Iterable<Draft> {
  if (!plan.errored) return
  yield {
    about: '',
    message: 'The plan ended in an error, so it is not whole. Expiry was read from its state.',
    fix: 'Correct the error that the plan printed. On a due tls certificate, look for `ignore_changes = all`.',
  }
}
