import { code } from '../../base/text.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, isDestroyed } from '../../plan/changes.js'
import { ACCOUNTS } from '../../providers/registry.js'
import { isSignedBy } from '../../x509/certificate.js'
import type { Context, Draft, Rule } from '../rule.js'
import { allNamed, named, theCertificate } from '../shared/wording.js'

const PREVENT =
  '# Example, to guard it in future. It does not make this change safe.\nlifecycle {\n  prevent_destroy = true\n}'

export const trustRootReplaced: Rule = {
  id: 'trust-root-replaced',
  severity: 'block',
  summary:
    'Clients that trust only the old CA refuse what the new one signs. A destroyed ACME account cannot be registered again with its key.',
  example: 'The validity of a `tls_self_signed_cert` CA with live leaves is changed.',
  fix: 'Add the new CA beside the old, have clients trust both, reissue, then remove the old one.',
  check,
}

function* check({ certs, plan, now }: Context): Iterable<Draft> {
  for (const cert of certs) {
    if (!isDestroyed(cert.resource) || cert.resource.deposed || !isAuthority(cert)) continue
    const leaves = certs.filter((leaf) => leaf !== cert && isLiveLeafOf(leaf, cert, now))
    if (leaves.length === 0) continue
    yield {
      about: cert,
      message: `${named(cert)} is destroyed, and with it ${theCertificate(cert, now)}, the CA of ${allNamed(leaves)}. Clients that trust only the old CA will refuse what the new one signs.`,
      fix: 'Add the new CA as a second resource, get clients to trust both, reissue the leaves, and then remove the old CA. If they already do, waive this finding.',
      hcl: PREVENT,
    }
  }
  for (const resource of plan.resources) {
    const account = resource.mode === 'managed' && isDestroyed(resource) ? ACCOUNTS.get(resource.type) : undefined
    if (!account) continue
    yield {
      about: resource.address,
      message: `${code(resource.address)} is destroyed: ${account.consequence}.`,
      fix: 'Undo the change that forces it. To drop it from Terraform alone, use a `removed` block with `destroy = false`.',
      hcl: PREVENT,
    }
  }
}

/** A store with a copy of a CA is not the CA. */
export function isAuthority({ spec, certificate }: CertificateResource): boolean {
  return spec.isAuthority === true || (spec.role === 'issuer' && certificate?.isCa === true)
}

function isLiveLeafOf(
  { resource, before: contents }: CertificateResource,
  authority: CertificateResource,
  now: number,
): boolean {
  if (actionOf(resource) === 'delete') return false
  const ca = authority.certificate
  if (!ca) return resource.dependsOn.includes(authority.resource.block)
  return contents.leaves.some((leaf) => leaf !== ca && leaf.notAfter > now && isSignedBy(leaf, ca))
}
