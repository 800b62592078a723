import { getsNewCertificate, isIssuing, isUnknown, serves, upstream } from '../../inventory/changes.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf } from '../../plan/changes.js'
import type { Context, Draft } from '../rule.js'
import { named, overlapFix, theCertificate } from '../shared/wording.js'

export function* unbindBeforeIssue({ certs, now }: Context): Iterable<Draft> {
  for (const cert of certs) {
    if (!isUnboundFirst(cert) || !awaitsCertificate(cert)) continue
    const issuer = upstream(cert).find(isIssuing)
    const { fix, hcl } = overlapFix(cert)
    yield {
      about: cert,
      message: `${named(cert)} is destroyed before its new certificate exists. If issuing fails, nothing serves ${theCertificate(cert, now)}.`,
      order: [
        `destroy ${named(cert)}`,
        `issue ${issuer ? named(issuer) : 'the certificate'}, which can fail`,
        `create ${named(cert)}`,
      ],
      fix: `Let certgate \`apply\` and \`renew\` run it, as they issue first. For a plain apply, changing the certificate alone does not help. ${fix}`,
      hcl,
    }
  }
}

export function isUnboundFirst(cert: CertificateResource): boolean {
  if (!serves(cert) || actionOf(cert.resource) !== 'delete-create') return false
  // A type that nobody listed may be a whole machine, replaced for reasons of its own.
  return cert.provider ? cert.before.leaves.length + cert.before.pointers.length > 0 : getsNewCertificate(cert)
}

/** An unknown id is no wait for a certificate if the store behind it already has the bytes in hand. */
export function awaitsCertificate(cert: CertificateResource): boolean {
  if (!isUnknown(cert)) return false
  const sources = upstream(cert)
  return sources.length === 0 || sources.some((source) => isIssuing(source) || lacksNewBytes(source))
}

function lacksNewBytes(store: CertificateResource): boolean {
  return getsNewCertificate(store) && isUnknown(store) && store.after.leaves.length === 0
}
