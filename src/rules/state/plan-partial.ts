import type { Context, Draft } from '../rule.js'

export function* planPartial({ plan }: Context): Iterable<Draft> {
  if (!plan.partial) return
  yield {
    about: '',
    message:
      'This plan is targeted or incomplete. What it leaves out was not refreshed, and its changes were not judged.',
    fix: 'Give a plan made without `-target` or `-exclude`.',
  }
}
