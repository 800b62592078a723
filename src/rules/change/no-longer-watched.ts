import { actionOf } from '../../plan/changes.js'
import type { Context, Draft } from '../rule.js'
import { holdsCertificate } from '../shared/selection.js'
import { named, theCertificate } from '../shared/wording.js'

export function* noLongerWatched({ certs, now }: Context): Iterable<Draft> {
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
        message: `The plan has an action for ${named(cert)} that certgate does not know, so that change was not judged.`,
        fix: 'Review it by hand, and upgrade certgate.',
      }
    }
  }
}
