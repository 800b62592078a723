import { unique } from '../base/collections.js'
import { downstream, exists, getsNewCertificate, isIssuing, upstream } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { unfitness } from './fitness.js'
import type { Session } from './session.js'

/** Its consumers that have an older certificate, and that the plan brings up to date. */
export function catchingUp({ consumers }: CertificateResource): CertificateResource[] {
  return consumers
    .filter(({ stale, consumer }) => stale && getsNewCertificate(consumer))
    .map(({ consumer }) => consumer)
}

/** The consumers that its present certificate has yet to reach. */
export function unreached(cert: CertificateResource): CertificateResource[] {
  const lost = cert.consumers.map(({ consumer }) => consumer).filter(isLostBinding)
  return exists(cert) ? [...catchingUp(cert), ...lost] : []
}

/** The issuers that a failed renewal left tainted, deposed, gone while their consumers live on, or with a bad certificate. */
export async function brokenIssuers(session: Session, full: Snapshot): Promise<CertificateResource[]> {
  const issuing = full.certs.filter(isIssuing)
  const marked = issuing.filter(
    (cert) => cert.resource.tainted || cert.hasDeposed || (!exists(cert) && cert.resource.recorded),
  )
  const unfit = full.certs.filter(
    (cert) => cert.spec.role === 'issuer' && catchingUp(cert).some((consumer) => unfitness(cert, consumer)),
  )
  const suspects = issuing.filter((cert) => !exists(cert) && !marked.includes(cert) && orphansOf(cert).length > 0)
  if (suspects.length === 0) return unique([...marked, ...unfit])
  // An issuer that is new to an old consumer looks the same in a plan. Only the stored dependencies tell them apart.
  const { byId } = await session.terraform.state()
  const wasUsed = (issuer: CertificateResource): boolean =>
    orphansOf(issuer).some(({ resource }) => byId.get(resource.id)?.dependsOn.includes(issuer.resource.block))
  return unique([...marked, ...unfit, ...suspects.filter(wasUsed)])
}

/** The consumers that no issuer in the state accounts for. */
function orphansOf(issuer: CertificateResource): CertificateResource[] {
  const isAccountedFor = (consumer: CertificateResource): boolean =>
    upstream(consumer).some(
      (source) =>
        source.spec.role === 'issuer' && exists(source) && source.certificate?.isCa === consumer.certificate?.isCa,
    )
  return downstream(issuer).filter((consumer) => exists(consumer) && !isAccountedFor(consumer))
}

/** A consumer that does not exist is the release's to create, unless it was deleted or there are signs of a failed renewal. */
export function isLostBinding(cert: CertificateResource): boolean {
  return (
    !exists(cert) &&
    cert.sources.some(
      ({ source }) =>
        cert.resource.recorded !== undefined ||
        !exists(source) ||
        source.resource.tainted ||
        [...source.sources, ...source.consumers].some(({ stale }) => stale) ||
        !source.consumers.some(({ consumer }) => exists(consumer)),
    )
  )
}
