import { unique } from '../base/collections.js'
import { isAuthority } from '../inventory/authorities.js'
import { downstream, exists, isIssuing, upstream } from '../inventory/changes.js'
import { issuerOf } from '../inventory/expiry.js'
import { wasIssued, type Journal, type JournalEntry } from '../inventory/journal.js'
import { addressesOf, blocksOf, certsAt } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import type { Plan } from '../plan/types.js'
import { textsAt } from '../plan/values.js'
import { hasTrace, looksLikeDigest, tracesOf } from './by-value.js'
import { explainChanges } from './causes.js'
import { isLostConsumer } from './lost.js'
import { emptyEntry, remaining, triggeredBy } from './owed.js'
import { reachOf } from './reach.js'
import { type Change } from './reason.js'
import { instancesOf } from './sources.js'
import { changesOf } from './unrelated-changes.js'

// What an earlier renewal left. A plain apply destroys the journal, so its absence proves nothing, and values count too.

/** The certificates in the state that something else may have yet to get. */
function currentCertificates({ certs }: Snapshot): CertificateResource[] {
  return certs.filter(
    ({ resource, spec, sources, consumers }) =>
      resource.before &&
      !resource.deposed &&
      (spec.role === 'issuer' || (sources.length === 0 && consumers.length > 0)),
  )
}

/** The changes of a plan that replace an older certificate, or a digest of one, with the one in the state; or may. */
export function changesBehind(snapshot: Snapshot): Change[] {
  return sinceIssuance(snapshot).filter(({ behind }) => behind)
}

function sinceIssuance(snapshot: Snapshot): Change[] {
  return explainChanges(snapshot, { issued: addressesOf(currentCertificates(snapshot)) })
}

/** The journal as it should be: what the stored one has left, and what only values show. */
export function unfinished(snapshot: Snapshot, stored: Journal): Journal {
  const started = afterMoves(stored, snapshot).filter((entry) => {
    const cert = snapshot.byAddress.get(entry.address)
    return wasIssued(entry, cert) || (cert !== undefined && (entry.rotating || entry.newKey !== undefined))
  })
  const journal = [
    ...started,
    ...inferred(snapshot).filter((one) => !started.some(({ address }) => address === one.address)),
  ]
  if (journal.length === 0 || snapshot.plan.errored) return journal
  const changes = changesOf(snapshot, { journal })
  return journal.map((entry) =>
    wasIssued(entry, snapshot.byAddress.get(entry.address)) ? remaining(entry, changes, snapshot) : entry,
  )
}

function afterMoves(journal: Journal, { plan }: Snapshot): Journal {
  const moves = new Map(plan.resources.map(({ address, change }) => [change?.movedFrom, address]))
  const moved = <T extends { address: string }>(one: T): T => ({
    ...one,
    address: moves.get(one.address) ?? one.address,
  })
  return journal.map((entry) => ({
    ...moved(entry),
    owed: entry.owed.map(moved),
    ...(entry.newKey?.address && { newKey: moved({ ...entry.newKey, address: entry.newKey.address }) }),
  }))
}

function inferred(snapshot: Snapshot): JournalEntry[] {
  const { byAddress, byBlock, graph } = snapshot
  const changes = sinceIssuance(snapshot)
  const isBroken = ({ resource }: Change): boolean => {
    if (isLostConsumer(resource, snapshot)) return true
    if (!resource.tainted && !resource.deposed) return false
    const cert = byAddress.get(resource.address)
    if (cert && isIssuing(cert))
      return resource.tainted && (cert.hasDeposed || cert.consumers.some(({ stale }) => stale))
    return cert !== undefined || graph.waitsFor(resource.block).targets.some(({ block }) => byBlock.has(block))
  }
  const behind = new Set(changes.flatMap((change) => (change.behind === 'yes' ? awaitedBy(change, snapshot) : [])))
  // A leaf that failed says nothing about its CA.
  const broken = changes
    .filter(isBroken)
    .flatMap(({ resource: { address }, certificates }) => (certificates.includes(address) ? address : certificates))
  return certsAt(unique([...behind, ...broken]), snapshot).map((cert) => {
    const entry = emptyEntry(cert)
    // With no older copy at hand, the old certificate is not known.
    const old = wasIssued(entry, cert) ? entry : { ...entry, fingerprint: null, notAfter: null }
    return { ...old, owed: behind.has(entry.address) ? triggeredBy(cert, snapshot) : [] }
  })
}

/** A leaf is made of its CA, but an older leaf shows no renewal of that CA. Only a change that brings the CA itself does. */
function awaitedBy({ resource, certificates }: Change, snapshot: Snapshot): string[] {
  const certs = certsAt(certificates, snapshot)
  const above = snapshot.graph.above(blocksOf(certs))
  const isBrought = ({ resource: { before }, spec }: CertificateResource): boolean => {
    const traces = tracesOf(textsAt(before, spec.certificate))
    return hasTrace(resource.change?.after, traces) && !hasTrace(resource.before ?? resource.recorded, traces)
  }
  const signers = certs.filter((cert) => isAuthority(cert) && above.has(cert.resource.block) && !isBrought(cert))
  return certificates.filter((address) => !addressesOf(signers).includes(address))
}

/** Whether a digest in the state may be of an older certificate, which only a normal plan can settle. */
export function mayHaveOldDigest(snapshot: Snapshot): boolean {
  const { graph } = snapshot
  const current = currentCertificates(snapshot)
  const reach = reachOf(addressesOf(current), snapshot)
  const users = [...graph.below(current.map(({ resource }) => resource.block))]
    .flatMap((block) => instancesOf(block, snapshot))
    .filter(({ mode, address }) => mode === 'managed' && !snapshot.byAddress.get(address)?.certificate)
  return users.some((user) =>
    graph.argumentsOf(user.block).some((name) => {
      if (!looksLikeDigest(user.before?.[name])) return false
      const { values } = reach(user, [graph.inputsOf(user.block, name)])
      return values.length > 0 && !hasTrace(user.before?.[name], tracesOf(values))
    }),
  )
}

/** The issuers that the plan would make anew since a failed renewal left them tainted, deposed or gone. */
export function brokenIssuers(full: Snapshot, state?: Plan): CertificateResource[] {
  // An issuer that is new to an old consumer looks the same in a plan. Only the stored dependencies tell them apart.
  const wasUsed = (issuer: CertificateResource): boolean =>
    orphansOf(issuer).some(({ resource }) => state?.byId.get(resource.id)?.dependsOn.includes(issuer.resource.block))
  return full.certs.filter(
    (cert) =>
      isIssuing(cert) &&
      (cert.resource.tainted ||
        (!exists(cert) && (cert.hasDeposed || cert.resource.recorded !== undefined || wasUsed(cert)))),
  )
}

/** Whether `brokenIssuers` needs the state. */
export function mayHaveLostIssuer({ certs }: Snapshot): boolean {
  return certs.some((cert) => isIssuing(cert) && !exists(cert) && orphansOf(cert).length > 0)
}

/** The consumers that no issuer in the state accounts for. */
function orphansOf(issuer: CertificateResource): CertificateResource[] {
  const isAccountedFor = (consumer: CertificateResource): boolean =>
    upstream(consumer).some(
      (source) =>
        issuerOf(source) === source && exists(source) && source.certificate?.isCa === consumer.certificate?.isCa,
    )
  return downstream(issuer).filter(
    (consumer) => (consumer.resource.before ?? consumer.resource.recorded) && !isAccountedFor(consumer),
  )
}
