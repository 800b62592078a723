// A renewal that replaces the private key too: what it records, what it replaces, and what waits for it.
import { unique } from '../base/collections.js'
import { timestamp } from '../base/time.js'
import { revokesOnDestroy } from '../inventory/changes.js'
import { awaitingNewKey, type Journal, type JournalEntry, type KeyEntry } from '../inventory/journal.js'
import { certifiedKeysIn, keyOf, keysHeldBy, keysIn } from '../inventory/keys.js'
import { addressesOf, certsAt, realChanges } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { actionOf, differencesAt } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { hasTrace, tracesOf } from './by-value.js'
import { keyArguments, keyOriginOf, plannedKeyTexts } from './key-origin.js'
import { acceptedIn } from './new-certificate.js'
import { sourcesOf } from './sources.js'

/** Before issuing. Undefined where certgate has no way to another key. */
export function keyEntryFor(cert: CertificateResource, snapshot: Snapshot, journal: Journal): JournalEntry | undefined {
  const { resource, certificate } = cert
  const [origin, old] = [keyOriginOf(cert, snapshot), keyOf(cert)]
  if (!origin || !old || !certificate) return undefined
  const keys = origin.kind === 'resource' ? [blockOf(origin.address)] : []
  return {
    address: resource.address,
    fingerprint: certificate.fingerprint,
    notAfter: timestamp(certificate.notAfter),
    names: certificate.names,
    rotating: cert.expiry.timed === true,
    owed: journal.find(({ address }) => address === resource.address)?.owed ?? [],
    newKey: {
      old,
      ...(origin.kind === 'resource' && { address: origin.address }),
      serial: certificate.x509()?.serialNumber ?? '',
      revokes: revokesOnDestroy(cert),
    },
    outputs: origin.kind === 'issuer' ? [] : outputsBelow([resource.block, ...keys], snapshot),
  }
}

/** The outputs that are made of these blocks. Other roots must never read a new key and an old certificate from them. */
export function outputsBelow(blocks: readonly string[], { graph }: Snapshot): string[] {
  const moving = new Set([...blocks, ...graph.below(blocks)])
  return graph.outputNames().filter((name) => graph.inputsOfOutput(name).targets.some(({ block }) => moving.has(block)))
}

/** The outputs that no targeted apply may record, until their entries are deployed. */
export function withheldOutputs(entries: Journal): string[] {
  return unique(entries.flatMap(({ outputs = [] }) => outputs))
}

/** What to `-replace` for these entries. A key that an earlier attempt has replaced is not replaced again. */
export function replacedForKeys(entries: Journal, snapshot: Snapshot): string[] {
  const all = awaitingNewKey(entries, snapshot).flatMap(({ address, newKey }) => {
    const key = snapshot.plan.byId.get(newKey.address ?? '')
    return [snapshot.plan.byId.get(address), key && keysHeldBy(key).includes(newKey.old) ? key : undefined]
  })
  return unique(all.flatMap((one) => (one?.before ? one.address : [])))
}

/** The entries that have no certificate for a new key yet, or only one that was rejected. */
export function begunKeys(journal: Journal, snapshot: Snapshot): KeyEntry[] {
  const accepted = acceptedIn(
    journal.filter(({ newKey }) => newKey),
    snapshot,
  )
  return journal.filter((entry): entry is KeyEntry => entry.newKey !== undefined && !accepted.includes(entry))
}

/** Those of them whose key is new already, in the state or the configuration. */
export function halfReplaced(journal: Journal, snapshot: Snapshot): KeyEntry[] {
  return begunKeys(journal, snapshot).filter(({ address, newKey }) => {
    const key = snapshot.plan.byId.get(newKey.address ?? '')
    if (key) return !keysHeldBy(key).includes(newKey.old)
    return certsAt([address], snapshot).some((cert) => keyArguments(cert, snapshot).length > 0)
  })
}

/**
 * What would take the new key of such an entry, were it planned. Its certificate does not exist yet. What would take
 * another certificate for that key counts too, since it is of no use without the key.
 */
export function keyUsersOf({ address, owed, newKey }: JournalEntry, snapshot: Snapshot): string[] {
  const texts = certsAt([address], snapshot).flatMap((cert) => plannedKeyTexts(cert, snapshot))
  const traces = tracesOf(texts)
  const takesIt = (user: Resource): boolean =>
    hasTrace(user.change?.after, traces) || refersTo(user, newKey?.address ? [newKey.address] : [], snapshot)
  const users = owed
    .flatMap((one) => snapshot.plan.byId.get(one.address) ?? [])
    .filter((user) => user.address !== newKey?.address && takesIt(user))
  const others = keysIn(texts).flatMap((key) => (key === newKey?.old ? [] : gettingCertificateFor(key, snapshot)))
  return unique([...users, ...others].map((user) => user.address))
}

function refersTo(user: Resource, addresses: readonly string[], snapshot: Snapshot): boolean {
  return snapshot.graph
    .allInputsOf(user.block)
    .some((inputs) => sourcesOf(user, inputs, snapshot).some(({ resource }) => addresses.includes(resource.address)))
}

/** What the plan gives a certificate that is already issued for this key, in this root or in another. */
function gettingCertificateFor(key: string, snapshot: Snapshot): Resource[] {
  const issuers = snapshot.certs.filter(({ spec }) => spec.role === 'issuer')
  const issued = addressesOf(issuers.filter((cert) => keyOf(cert) === key))
  return realChanges(snapshot).filter(
    (user) =>
      user.change?.after !== undefined &&
      !issuers.some(({ resource }) => resource === user) &&
      !certifiedKeysIn(user.before ?? user.recorded).includes(key) &&
      (certifiedKeysIn(user.change.after).includes(key) || refersTo(user, issued, snapshot)),
  )
}

/** Those certificates and the users of their new keys. `whole` is a plan of the root, and `state` is how it is now. */
export function waitingForIssuer(journal: Journal, whole: Snapshot, state: Snapshot): string[] {
  return halfReplaced(journal, state).flatMap((entry) => [entry.address, ...keyUsersOf(entry, whole)])
}

/** The key that the configuration gives each of these certificates, where no resource of the root makes it. */
export function givenKeys(journal: Journal, snapshot: Snapshot): { certificate: string; texts: string[] }[] {
  return certsAt(
    journal.filter(({ newKey }) => newKey && !newKey.address).map(({ address }) => address),
    snapshot,
  ).map((cert) => ({ certificate: cert.resource.address, texts: plannedKeyTexts(cert, snapshot) }))
}

/** The entry's certificate, and those that cannot go without it since one resource makes the key of both. */
export function onTheSameKey({ address, newKey }: JournalEntry, entries: Journal): string[] {
  const others = entries.filter((one) => newKey?.address && one.newKey?.address === newKey.address)
  return unique([address, ...others.map((one) => one.address)])
}

/** What the plan that issues it would do with the key of a certificate that was named, where it can tell. */
export function keyUnder({ address, newKey, namedBy }: JournalEntry, whole: Snapshot): 'new' | 'kept' | undefined {
  const cert = whole.byAddress.get(address)
  if (newKey) return 'new'
  if (!cert || !namedBy) return undefined
  const paths = keyArguments(cert, whole)
  const isKept =
    paths.length > 0 ? differencesAt(cert.resource, paths).length === 0 : actionOf(cert.resource) === 'update'
  return isKept ? 'kept' : undefined
}
