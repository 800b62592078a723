import { code } from '../base/text.js'
import { isActive } from '../inventory/standing.js'
import type { Holder } from '../inventory/types.js'
import { missingBlocks } from './missing.js'
import type { Context, Draft } from './rule.js'
import { originals } from './selection.js'
import { uploads, type Upload } from './uploads.js'
import { named } from './wording.js'

// Old providers keep a hash in place of the certificate.
const HASH = /^[\da-f]{40,128}$/i

export function* certificateUnreadable(context: Context): Iterable<Draft> {
  for (const holder of originals(context)) {
    const draft = unreadable(holder)
    if (draft) yield { about: holder, ...draft }
  }
  for (const upload of uploads(context)) {
    const fault = uploadFault(upload)
    if (!fault) continue
    yield {
      about: upload.holder,
      message: `The new certificate of ${named(upload.holder)} cannot be checked: ${fault}.`,
      fix: 'Check the password, and that the value is the whole file (in base64, for PKCS#12) and not its path.',
    }
  }
  yield* unanswered(context)
  yield* emptyState(context)
}

function unreadable(holder: Holder): Omit<Draft, 'about'> | undefined {
  const { spec, standing, now, sources } = holder
  if (spec.renewal?.needsBytes && now.leaves.length === 0) {
    return {
      message: `The state of ${named(holder)} has no readable certificate, so its provider cannot renew it.`,
      fix: 'Restore the state from before the failed renewal, or replace the resource.',
    }
  }
  if (standing.status !== 'unknown') return undefined
  // A write-only copy of a certificate that is watched at its issuer.
  if (spec.revision && !now.fault && sources.length > 0) return undefined
  if (isActive(holder)) {
    return {
      severity: 'notice',
      message: `The service calls ${named(holder)} active, and does not say when it ends.`,
      fix: 'List its host under `endpoints` to watch it.',
    }
  }
  return {
    message: `${named(holder)} should hold a certificate, but ${now.fault ?? 'no expiry can be found in it'}.`,
    fix: 'Check that it was issued, and refresh with a current provider. If it is watched elsewhere, list it under `ignore`.',
  }
}

function uploadFault({ holder, inputs, texts, unknownAt }: Upload): string | undefined {
  const fault = inputs.find((input) => input.fault)?.fault
  // Damaged PEM is `chain-broken`.
  if (fault) return fault.includes('PKCS#12') && !unknownAt(holder.spec.password) ? fault : undefined
  const isNothing = inputs.some(({ certificates, keys }) => certificates.length + keys.length === 0)
  const replacesOne = holder.now.leaves.length > 0 && !texts.some((text) => HASH.test(text))
  return isNothing && replacesOne ? 'there is no certificate in it' : undefined
}

function* emptyState(context: Context): Iterable<Draft> {
  if (context.plan.kind !== 'refresh' || context.plan.resources.some(({ mode }) => mode === 'managed')) return
  for (const { address } of missingBlocks(context, true)) {
    yield {
      about: address,
      message: `${code(address)} is configured, but the state is empty.`,
      fix: 'Check the workspace and the backend configuration. If the root is new, apply it.',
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
