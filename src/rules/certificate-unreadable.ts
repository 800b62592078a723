import { code } from '../base/text.js'
import { getsNewCertificate } from '../inventory/transition.js'
import { textsAt } from '../plan/values.js'
import { missingBlocks } from './missing.js'
import type { Context, Draft } from './rule.js'
import { originals } from './selection.js'
import { named } from './wording.js'

export function* certificateUnreadable(context: Context): Iterable<Draft> {
  for (const holder of originals(context)) {
    const { spec, resource, standing, now, sources } = holder
    if (standing.status !== 'unknown') continue
    // A write-only copy of a certificate that is watched at its issuer.
    if (spec.revision && !now.fault && sources.length > 0) continue
    const active =
      spec.status && textsAt(resource.before, [spec.status.path]).some((word) => spec.status?.active?.includes(word))
    yield {
      about: holder,
      severity: active ? 'notice' : 'warn',
      message: `${named(holder)} should hold a certificate, but ${now.fault ?? 'no expiry can be found in it'}.`,
      fix: active
        ? 'The service calls it active and does not publish its end. List its host under `endpoints` to watch it.'
        : 'Check that it was issued, and refresh with a current provider. If it is watched elsewhere, list it under `ignore`.',
    }
  }
  for (const holder of context.holders) {
    if (!holder.next.fault?.includes('PKCS#12') || !holder.provider || !getsNewCertificate(holder)) continue
    yield {
      about: holder,
      message: `The new certificate of ${named(holder)} cannot be checked: ${holder.next.fault}.`,
      fix: 'Check the password, and that the value is the base64 of the whole file.',
    }
  }
  yield* unanswered(context)
  if (context.plan.kind === 'refresh' && !context.plan.resources.some(({ mode }) => mode === 'managed')) {
    for (const { address } of missingBlocks(context, true)) {
      yield {
        about: address,
        message: `${code(address)} is configured, but the state is empty.`,
        fix: 'Check the workspace and the backend configuration. If the root is new, apply it.',
      }
    }
  }
}

function* unanswered({ handshakes }: Context): Iterable<Draft> {
  for (const { endpoint, fault } of handshakes) {
    if (!fault) continue
    yield {
      about: endpoint,
      message: `${code(endpoint)} completed no TLS handshake (${fault}), so what it serves is unknown.`,
      fix: 'Check that the runner can reach it, or take it out of `endpoints`.',
    }
  }
}
