import { code } from '../../base/text.js'
import { isAuthority, isReissuedAsItIs } from '../../inventory/authorities.js'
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
  example: 'The key or the subject of a `tls_self_signed_cert` CA with live leaves is changed.',
  fix: '[Rotate it](ca-rotation.md): add the new CA beside the old, have clients trust both, reissue, then remove the old one.',
  check,
}

function* check({ certs, plan, now }: Context): Iterable<Draft> {
  for (const cert of certs) {
    if (!isDestroyed(cert.resource) || cert.resource.deposed || !isAuthority(cert) || isReissuedAsItIs(cert)) continue
    const leaves = certs.filter((leaf) => leaf !== cert && isLiveLeafOf(leaf, cert, now))
    if (leaves.length === 0) continue
    yield {
      about: cert,
      message: `${named(cert)} is destroyed, and with it ${theCertificate(cert, now)}, the CA of ${allNamed(leaves)}. Clients that trust only the old CA will refuse what the new one signs.`,
      fix: rotationAdvice(actionOf(cert.resource) === 'delete', allNamed(leaves)),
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

/** For a CA that is deleted, the rotation is under way. */
export function rotationAdvice(isDeleted: boolean, left: string): string {
  return isDeleted
    ? `Keep the old CA for now. Reissue and deploy the certificates of ${left} under the new CA, and remove the old one in a later change.`
    : 'Add the new CA as a second resource, get clients to trust both, reissue the leaves, and then remove the old CA. If clients already trust the new CA, waive this finding.'
}

function isLiveLeafOf(
  { resource, before: contents }: CertificateResource,
  authority: CertificateResource,
  now: number,
): boolean {
  if (actionOf(resource) === 'delete') return false
  const ca = authority.certificate
  if (!ca) return resource.dependsOn.includes(authority.resource.block)
  return contents.leaves.some(
    (leaf) => leaf !== ca && !(leaf.isCa && leaf.selfSigned) && leaf.notAfter > now && isSignedBy(leaf, ca),
  )
}
