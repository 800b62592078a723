import { CertgateError } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { payloadsAt } from '../inventory/contents.js'
import { declaredNames } from '../inventory/names.js'
import { downstream, exists, isDue } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { covers, matchesKey } from '../x509/certificate.js'

export function wasReissued({ resource, certificate, expiry }: CertificateResource, state: Snapshot): boolean {
  const after = state.byAddress.get(resource.address)
  if (!after?.resource.before || after.resource.tainted) return false
  return after.certificate ? after.certificate !== certificate : after.expiry.notAfter !== expiry.notAfter
}

/** Throws unless each issuer now has a certificate that is fit to bind. */
export function checkNewCertificates(issuers: readonly CertificateResource[], state: Snapshot): void {
  for (const before of issuers) {
    const fault = faultOfNew(before, state)
    if (!fault) continue
    throw new CertgateError(
      'bad-certificate',
      `The apply of ${code(before.resource.address)} succeeded, but ${fault}. No consumer was touched.`,
      'Look at the issuer: its role, its limits and its CA. Then run `renew` again.',
    )
  }
}

function faultOfNew(before: CertificateResource, state: Snapshot): string | undefined {
  const after = state.byAddress.get(before.resource.address)
  // A service that renews in the background has nothing to show yet.
  if (!before.spec.certificate) return undefined
  if (!after?.certificate) return 'it holds no readable certificate'
  if (!wasReissued(before, state)) return 'it still holds the same certificate'
  // A copy that the issuer's earlier certificate never reached is the one to beat, not that certificate.
  const served = [...downstream(before), before].find(
    (cert) => exists(cert) && cert.certificate?.isCa === after.certificate?.isCa,
  )
  return unfitness(after, served)
}

/** Why an issuer's certificate must not take the place of the one that is served. */
export function unfitness(
  { certificate, resource, spec, expiry }: CertificateResource,
  served: CertificateResource | undefined,
): string | undefined {
  if (!certificate) return undefined
  if (expiry.status === 'expired') return 'the new certificate has already expired'
  const old = served?.certificate
  if (old && isDue(served) && certificate.notAfter <= old.notAfter)
    return 'the new certificate ends no later than the old one'
  const missing = declaredNames(spec, resource.before).filter(
    (name) => /^[\w*.-]+\.[a-z]+$/i.test(name) && !covers(certificate.names, name) && (!old || covers(old.names, name)),
  )
  if (missing.length > 0) return `the new certificate does not cover ${codeList(missing)}`
  const keys = payloadsAt(resource.before, spec.key, spec).flatMap((payload) =>
    payload.keys.flatMap((key) => key.open() ?? []),
  )
  return keys.length > 0 && !keys.some((key) => matchesKey(certificate, key))
    ? 'the new certificate does not match its key'
    : undefined
}
