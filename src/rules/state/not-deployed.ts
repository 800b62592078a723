import { code } from '../../base/text.js'
import { HOUR, calendarDate } from '../../base/time.js'
import { payloadsAt } from '../../inventory/contents.js'
import { dateAt } from '../../inventory/expiry.js'
import { getsNewCertificate } from '../../inventory/changes.js'
import type { CertificateResource, Link } from '../../inventory/types.js'
import { actionOf } from '../../plan/changes.js'
import { leavesOf } from '../../x509/chain.js'
import { expectedAt, servesCurrent } from '../shared/endpoints.js'
import type { Context, Draft, Rule } from '../rule.js'
import { allNamed, named, theCertificate } from '../shared/wording.js'

export const notDeployed: Rule = {
  id: 'not-deployed',
  severity: 'warn',
  summary:
    'A newer certificate exists, and a resource or an endpoint still has the old one. It also fires where ACM or Key Vault refused an upload that the state records.',
  example: '`apply -target` renewed the issuer and left the IAM certificate.',
  fix: 'Run `renew` or `apply`. For an endpoint, reload the service.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of context.certs) {
    if (actionOf(cert.resource) === 'delete' || cert.resource.deposed) continue
    const link = cert.sources.find((one) => one.stale && (context.scanning || isLeftOver(one)))
    const draft = link ? behindItsSource(link, context) : refusedUpload(cert)
    if (draft) yield draft
  }
  for (const handshake of context.handshakes) {
    const expected = expectedAt(handshake, context)
    if (!handshake.served || expected.length === 0 || servesCurrent(handshake, expected)) continue
    yield {
      about: handshake.endpoint,
      message: `${code(handshake.endpoint)} does not serve the certificate of ${allNamed(expected)}, but one that expires on ${calendarDate(handshake.served.notAfter)}.`,
      fix: 'Reload or restart the service, and check that it reads the certificate that Terraform manages.',
    }
  }
}

/** In a plan, a pinned version is `consumer-lags`, and a binding that leaves a foreign id is the change itself. */
function isLeftOver({ source, consumer, pinned }: Link): boolean {
  return !pinned && (consumer.before.leaves.length > 0 || source.hasDeposed || !getsNewCertificate(consumer))
}

function behindItsSource({ source, consumer, pinned }: Link, { now }: Context): Draft {
  const old = consumer.certificate ? theCertificate(consumer, now) : 'the old one'
  return {
    about: consumer,
    message: `${named(source)} has a newer certificate, but ${named(consumer)} still has ${old}.`,
    fix: (pinned ? consumer.spec.unpin : undefined) ?? 'Run certgate `renew` or `apply`, which deploys it.',
  }
}

/** Some providers save an upload to the state even when the service refused it. */
function refusedUpload(cert: CertificateResource): Draft | undefined {
  const { resource, spec } = cert
  const reported = spec.expiryIsLive ? dateAt(resource.before, spec.expiry) : undefined
  if (reported === undefined) return undefined
  const [sent] = leavesOf(payloadsAt(resource.before, spec.input, spec).flatMap(({ certificates }) => certificates))
  if (!sent || reported >= sent.notAfter - HOUR) return undefined
  return {
    about: cert,
    message: `The state of ${named(cert)} records an upload that expires on ${calendarDate(sent.notAfter)}, but the service has a certificate that expires on ${calendarDate(reported)}.`,
    fix: 'The last upload was refused. Correct its cause, then upload again by changing the certificate or replacing the resource.',
  }
}
