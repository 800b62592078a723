import { actionOf } from '../../plan/changes.js'
import type { Context, Draft, Rule } from '../rule.js'
import { holdsCertificate } from '../shared/selection.js'
import { named, theCertificate } from '../shared/wording.js'

export const noLongerWatched: Rule = {
  id: 'no-longer-watched',
  severity: 'notice',
  summary:
    'A certificate leaves the state and nothing here watches it. An action that certgate does not know is a warning.',
  example: 'A `removed` block with `destroy = false`.',
  fix: 'Make sure that something else renews it.',
  check,
}

function* check({ certs, now }: Context): Iterable<Draft> {
  for (const cert of certs) {
    const action = actionOf(cert.resource)
    if (action === 'forget' && holdsCertificate(cert)) {
      yield {
        about: cert,
        message: `${named(cert)} leaves the state, so nothing here watches ${theCertificate(cert, now)} any more.`,
        fix: 'Make sure that another root, or something else, renews it.',
      }
    } else if (action === 'unknown') {
      yield {
        about: cert,
        severity: 'warn',
        message: `The plan has an action for ${named(cert)} that certgate does not know, so that change was not checked.`,
        fix: 'Review it by hand, and upgrade certgate.',
      }
    }
  }
}
