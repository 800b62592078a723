import { actionOf } from '../plan/changes.js'
import type { Context, Draft } from './rule.js'
import { holdsCertificate } from './selection.js'
import { named, theCertificate } from './wording.js'

export function* noLongerWatched({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders) {
    const action = actionOf(holder.resource)
    if (action === 'forget' && holdsCertificate(holder)) {
      yield {
        about: holder,
        message: `${named(holder)} leaves the state, so nothing here watches ${theCertificate(holder, now)} any more.`,
        fix: 'Make sure that another root, or something else, renews it.',
      }
    } else if (action === 'unknown') {
      yield {
        about: holder,
        severity: 'warn',
        message: `The plan has an action for ${named(holder)} that certgate does not know, so that change was not judged.`,
        fix: 'Review it by hand, and upgrade certgate.',
      }
    }
  }
}
