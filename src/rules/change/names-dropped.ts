import { codeList } from '../../base/text.js'
import type { Context, Draft, Rule } from '../rule.js'
import { droppedNames } from '../shared/dropped-names.js'
import { named, theCertificate } from '../shared/wording.js'

export const namesDropped: Rule = {
  id: 'names-dropped',
  severity: 'warn',
  summary:
    'Clients that ask for a dropped name refuse the new certificate. A wildcard that covers the name counts. The common name does not, once there are DNS names.',
  example: 'A name is taken out of `dns_names`.',
  fix: 'Put it back, or make sure that it is out of use.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of context.certs) {
    const dropped = droppedNames(cert, context)
    if (dropped.length === 0) continue
    yield {
      about: cert,
      message: `${named(cert)} swaps ${theCertificate(cert, context.now)} for one that does not cover ${codeList(dropped)}. Clients that ask for a dropped name will refuse it.`,
      fix: `Put ${codeList(dropped)} back, or make sure that each dropped name is out of use or served by another certificate.`,
    }
  }
}
