// Which private keys the resources have. Only the digests of their public parts leave this file.
import { onceEach, unique } from '../base/collections.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { leavesOf } from '../x509/chain.js'
import { mayHoldCertificate, readPayload, type Payload } from '../x509/payload.js'
import { keyOfCertificate, keyOfPrivate } from '../x509/public-key.js'
import type { CertificateResource, Snapshot } from './types.js'

export function keyOf({ certificate }: Pick<CertificateResource, 'certificate'>): string | undefined {
  return certificate && keyOfCertificate(certificate)
}

function payloadsIn(value: unknown): Payload[] {
  return allTexts(value)
    .filter((text) => text.includes('PRIVATE KEY-----') || mayHoldCertificate(text))
    .map((text) => readPayload(text))
}

export function keysIn(value: unknown): string[] {
  return unique(payloadsIn(value).flatMap(({ keys }) => keys.flatMap((key) => keyOfPrivate(key) ?? [])))
}

/** The keys that the certificates in a value are for, apart from those of their chains. */
export function certifiedKeysIn(value: unknown): string[] {
  const leaves = payloadsIn(value).flatMap(({ certificates }) => leavesOf(certificates))
  return unique(leaves.flatMap((leaf) => keyOfCertificate(leaf) ?? []))
}

export const keysHeldBy = onceEach(({ before, recorded }: Resource) => keysIn(before ?? recorded))

function inState({ plan }: Snapshot): Resource[] {
  return plan.resources.filter(({ mode, deposed }) => mode === 'managed' && !deposed)
}

/** The managed resources that have this private key. */
export function holdersOf(key: string, snapshot: Snapshot): Resource[] {
  return inState(snapshot).filter((one) => keysHeldBy(one).includes(key))
}

/** The same for every key at once. */
export function heldKeys(snapshot: Snapshot): { key: string; address: string }[] {
  return inState(snapshot).flatMap((one) => keysHeldBy(one).map((key) => ({ key, address: one.address })))
}

/** Replacing it makes a new key. */
export function makesKey({ type, mode, deposed }: Resource): boolean {
  return type === 'tls_private_key' && mode === 'managed' && !deposed
}
