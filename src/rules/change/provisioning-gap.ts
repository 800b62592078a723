import { idsOf } from '../../inventory/links.js'
import { isActive } from '../../inventory/expiry.js'
import { downstream, getsNewCertificate, serves } from '../../inventory/changes.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, isCreated, isDestroyed } from '../../plan/changes.js'
import { isMarked } from '../../plan/values.js'
import type { Context, Draft, Rule } from '../rule.js'
import { allNamed, named, theCertificate } from '../shared/wording.js'

export const provisioningGap: Rule = {
  id: 'provisioning-gap',
  severity: 'block',
  summary: 'A managed certificate replaces a working one before the service has issued it.',
  example: 'A domain is added to a `google_compute_managed_ssl_certificate`.',
  fix: 'Attach both, and remove the old one once the new one is active. On AWS, deploy through `aws_acm_certificate_validation`.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of context.certs) {
    const { provisioning } = cert.spec
    if (!provisioning || !isUnissued(cert)) continue
    const swapped = downstream(cert).filter(
      (binding) =>
        serves(binding) && dropsCertificate(binding) && movesTo(binding, cert) && !awaits(binding, cert, context),
    )
    if (swapped.length === 0) continue
    yield {
      about: cert,
      message: `${named(cert)} is swapped into ${allNamed(swapped)} before the service has issued it. Until then, TLS fails for every name of ${theCertificate(cert, context.now)}.`,
      order: [
        ...(isCreated(cert.resource) ? [`request ${named(cert)}`] : []),
        `switch ${allNamed(swapped)} to it`,
        'leave the service to issue it, minutes or hours later',
      ],
      fix: provisioning.advice,
    }
  }
}

/** About to be requested, or requested earlier and still waiting. */
function isUnissued(cert: CertificateResource): boolean {
  if (isCreated(cert.resource)) return true
  return !isDestroyed(cert.resource) && cert.expiry.notAfter === undefined && !isActive(cert)
}

function movesTo({ after }: CertificateResource, certificate: CertificateResource): boolean {
  if (isCreated(certificate.resource)) return true
  return idsOf(certificate).some(({ id }) => after.pointers.some((pointer) => pointer.id === id))
}

/** Whether a binding lets go of a certificate that it serves now. */
function dropsCertificate(binding: CertificateResource): boolean {
  const { resource, spec, before, after, sources } = binding
  if (actionOf(resource) === 'delete' || !getsNewCertificate(binding) || before.pointers.length === 0) return false
  if (sources.some(({ holds, source }) => holds && isDestroyed(source.resource))) return true
  // A list that is unknown as a whole may well keep its old entries.
  const wholeListUnknown = spec.references?.some(
    (path) =>
      Array.isArray(resource.before?.[path]) &&
      !resource.change?.after?.[path] &&
      isMarked(resource.change?.unknown, path),
  )
  return !wholeListUnknown && before.pointers.some(({ id }) => !after.pointers.some((kept) => kept.id === id))
}

function awaits(
  binding: CertificateResource,
  { resource, spec }: CertificateResource,
  { configuration, graph }: Context,
): boolean {
  const awaitedBy = spec.provisioning?.awaitedBy
  if (!awaitedBy) return false
  const between = graph.below([resource.block])
  return [...graph.above([binding.resource.block])].some(
    (block) => between.has(block) && configuration.blocks.get(block)?.type === awaitedBy,
  )
}
