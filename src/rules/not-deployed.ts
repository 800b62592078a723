import { code } from '../base/text.js'
import { HOUR, calendarDate } from '../base/time.js'
import { dateAt } from '../inventory/standing.js'
import { actionOf } from '../plan/changes.js'
import { expectedAt, servesCurrent } from './endpoints.js'
import type { Context, Draft } from './rule.js'
import { allNamed, named, theCertificate } from './wording.js'

export function* notDeployed(context: Context): Iterable<Draft> {
  for (const holder of context.holders) {
    const { resource, spec, certificate, sources } = holder
    if (actionOf(resource) === 'delete' || resource.deposed) continue
    const link = sources.find(({ stale }) => stale)
    // In a plan, a pinned version is `consumer-lags`.
    if (link && (context.scanning || !link.pinned)) {
      yield {
        about: holder,
        message: `${named(link.source)} has a newer certificate, but ${named(holder)} still has the old one.`,
        fix: (link.pinned ? spec.unpin : undefined) ?? 'Run certgate `renew` or `apply`, which deploys it.',
      }
    }
    const reported = spec.expiryIsLive ? dateAt(resource.before, spec.expiry) : undefined
    if (reported && certificate && reported < certificate.notAfter - HOUR) {
      yield {
        about: holder,
        message: `The state of ${named(holder)} records ${theCertificate(holder, context.now)}, but the service has one that ends on ${calendarDate(reported)}.`,
        fix: 'The last upload was refused. Correct its cause, then upload again by changing the certificate or replacing the resource.',
      }
    }
  }
  for (const handshake of context.handshakes) {
    const expected = expectedAt(handshake, context)
    if (!handshake.served || expected.length === 0 || servesCurrent(handshake, expected)) continue
    yield {
      about: handshake.endpoint,
      message: `${code(handshake.endpoint)} does not serve the certificate of ${allNamed(expected)}, but one that ends on ${calendarDate(handshake.served.notAfter)}.`,
      fix: 'Reload or restart the service, and check that it reads the certificate that Terraform manages.',
    }
  }
}
