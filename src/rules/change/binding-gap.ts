import type { CertificateResource } from '../../inventory/types.js'
import { losesItsStore } from './delete-in-use.js'
import { explanationOf } from './needless-replacement.js'
import type { Context, Draft } from '../rule.js'
import { awaitsCertificate, isUnboundFirst } from './unbind-before-issue.js'
import { named, overlapFix, theCertificate } from '../shared/wording.js'

export function* bindingGap({ certs, now }: Context): Iterable<Draft> {
  for (const cert of certs) {
    if (!isUnboundFirst(cert) || isWorse(cert)) continue
    yield {
      about: cert,
      message: `${named(cert)} is deleted and then recreated. In between, ${theCertificate(cert, now)} is not served there.`,
      order: [`destroy ${named(cert)}`, `create ${named(cert)}`],
      ...overlapFix(cert),
    }
  }
}

/** Whether a blocking rule already tells of the same gap. */
function isWorse(cert: CertificateResource): boolean {
  if (cert.spec.alwaysInUse) return true
  return awaitsCertificate(cert) || cert.sources.some(losesItsStore) || explanationOf(cert) !== undefined
}
