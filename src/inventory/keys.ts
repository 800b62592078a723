// Which private keys the resources have. Only the digests of their public parts leave this file.
import { onceEach, unique } from '../base/collections.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { mayHoldCertificate, readPayload } from '../x509/payload.js'
import { keyOfCertificate, keyOfPrivate } from '../x509/public-key.js'
import type { CertificateResource, Snapshot } from './types.js'

export function keyOf({ certificate }: Pick<CertificateResource, 'certificate'>): string | undefined {
  return certificate && keyOfCertificate(certificate)
}

export function keysIn(value: unknown): string[] {
  const texts = allTexts(value).filter((text) => text.includes('PRIVATE KEY-----') || mayHoldCertificate(text))
  return unique(texts.flatMap((text) => readPayload(text).keys.flatMap((key) => keyOfPrivate(key) ?? [])))
}

export const keysHeldBy = onceEach(({ before, recorded }: Resource) => keysIn(before ?? recorded))

function inState({ plan }: Snapshot): Resource[] {
  return plan.resources.filter(({ mode, deposed }) => mode === 'managed' && !deposed)
}

/** The managed resources that have this private key. */
export function holdersOf(key: string, snapshot: Snapshot): Resource[] {
  return inState(snapshot).filter((one) => keysHeldBy(one).includes(key))
}

/** The same for every key at once, in a form that is small enough to keep. */
export function heldKeys(snapshot: Snapshot): { key: string; address: string }[] {
  return inState(snapshot).flatMap((one) => keysHeldBy(one).map((key) => ({ key, address: one.address })))
}

/** Replacing it makes a new key. */
export function makesKey({ type, mode, deposed }: Resource): boolean {
  return type === 'tls_private_key' && mode === 'managed' && !deposed
}
