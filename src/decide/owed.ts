import { isRecord, reachable, unique } from '../base/collections.js'
import { timestamp } from '../base/time.js'
import { downstream } from '../inventory/changes.js'
import { objectDigest, shortDigest, type Journal, type JournalEntry, type Owed } from '../inventory/journal.js'
import { certsAt } from '../inventory/select.js'
import { timersOf } from '../inventory/timers.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { actionOf, isCreated, isReplaced } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { isMarked } from '../plan/values.js'
import { argumentChanges, onlyAwaitsRead } from './argument-causes.js'
import { readsFiles } from './by-value.js'
import { isMissingFile } from './causes.js'
import { outputsBelow } from './key-change.js'
import { causeOf, type Change } from './reason.js'
import { newKeysOf } from './skip.js'
import { changes as changesValue, existingBelow, sourcesOf, valueOf, type Source } from './sources.js'
import { unseenUsers } from './unseen-users.js'

// What a certificate's renewal has yet to change, as the journal records it.

/** The changes that make up a renewal. A resource that the release adds or removes is not one of them. */
export function membersOf(certificate: string, changes: readonly Change[]): Change[] {
  return changes.filter((change) => change.certificates.includes(certificate) && !isAddedOrRemoved(change))
}

export function isAddedOrRemoved({ resource, other }: Change): boolean {
  return other === 'release' && (actionOf(resource) === 'delete' || !(resource.before ?? resource.recorded))
}

/** An entry that owes nothing yet. It describes the certificate that is served, which the issuer may have lost. */
export function emptyEntry(cert: CertificateResource): JournalEntry {
  const behind = downstream(cert).find(
    ({ certificate, sources }) => certificate && sources.some(({ stale }) => stale || !cert.resource.before),
  )
  const { certificate, expiry } = behind ?? cert
  return {
    address: cert.resource.address,
    fingerprint: certificate?.fingerprint ?? null,
    notAfter: expiry.notAfter === undefined ? null : timestamp(expiry.notAfter),
    names: certificate?.names ?? [],
    rotating: cert.expiry.timed === true,
    owed: [],
  }
}

/** A timer asks only once. The other certificates that it asks for stay due by these entries. */
export function sharingTimer(issued: readonly string[], snapshot: Snapshot, journal: Journal): JournalEntry[] {
  const timers = certsAt(issued, snapshot).flatMap((cert) => timersOf(cert, snapshot))
  const known = [...issued, ...journal.map(({ address }) => address)]
  return snapshot.certs
    .filter((cert) => cert.expiry.timed && !known.includes(cert.resource.address))
    .filter((cert) => timersOf(cert, snapshot).some((timer) => timers.includes(timer)))
    .map(emptyEntry)
}

/** Before issuing. `earlier` is the entry of a renewal whose certificate never reached its consumers. */
export function entryFor(
  cert: CertificateResource,
  changes: readonly Change[],
  snapshot: Snapshot,
  earlier?: JournalEntry,
): JournalEntry {
  const entry = earlier ?? emptyEntry(cert)
  const members = membersOf(entry.address, changes).filter(({ resource }) => resource.address !== entry.address)
  // One that only the release replaces does not run with the renewal.
  const isMadeAnew = (user: Resource): boolean => isReplaced(user) && members.some(({ resource }) => resource === user)
  const owed = [
    // A plan that failed may have stopped short of these.
    ...(snapshot.plan.errored ? triggeredBy(cert, snapshot) : []),
    ...members.map((change) => owedFor(change, entry.address, members, snapshot)),
    ...unseenUsers(cert, snapshot, isMadeAnew).map(leftUnchanged),
    ...triggeredByMissingFiles(members, snapshot).map((user) => toReplace(user, entry.address, snapshot)),
  ]
  // An attempt that failed at the issuer may have replaced the key already, which must not happen twice.
  const earlierOwed = entry.owed.filter((one) => isPending(one, snapshot.plan.byId.get(one.address)))
  const latest = [...new Map([...earlierOwed, ...owed].map((one) => [one.address, one])).values()]
  const withUnsent = (one: Owed): Owed => {
    const unsent = entry.owed.find(({ address }) => address === one.address)?.unsent
    return unsent ? { ...one, unsent } : one
  }
  const keys = entry.newKey ? [] : newKeysOf(cert, snapshot).map(({ block }) => block)
  const outputs = keys.length > 0 ? outputsBelow([cert.resource.block, ...keys], snapshot) : []
  return { ...entry, owed: latest.map(withUnsent), ...(outputs.length > 0 && { outputs }) }
}

function owedFor(change: Change, certificate: string, members: readonly Change[], snapshot: Snapshot): Owed {
  const { resource } = change
  const cause = causeOf(change)
  const addresses = members.map((member) => member.resource.address)
  return {
    address: resource.address,
    cause: cause === 'release' ? 'both' : cause,
    replace: isReplaced(resource) && isSetOff(resource, certificate, snapshot),
    object: objectDigest(resource),
    configuration: configurationOf(resource, certificate, addresses, snapshot).digest,
  }
}

/**
 * Whether only the plan that issues the certificate is sure to replace a resource. A trigger fires within one plan, and a
 * value that is unknown there may turn out as it was, as the `id` of a Vault certificate does.
 */
function isSetOff(resource: Resource, certificate: string, snapshot: Snapshot): boolean {
  const { graph } = snapshot
  const { block, change } = resource
  if (graph.inputsOfMeta(block, 'triggers').targets.length > 0 || change?.reason === 'replace_by_triggers') return true
  const forcedBy = argumentChanges(resource, snapshot)
  if (!forcedBy.some(({ unknown }) => unknown) || !graph.above([block]).has(blockOf(certificate))) return false
  const takesId = forcedBy
    .flatMap(({ path }) => sourcesOf(resource, graph.inputsOf(block, path), snapshot))
    .some((source) => source.resource.address === certificate && source.attribute === 'id')
  return takesId || graph.inputsOfMeta(block, 'provisioners').expressions.length > 0
}

/** What names the certificate in its `replace_triggered_by`. A trigger fires only within one plan. */
export function triggeredBy({ resource: issuer }: CertificateResource, snapshot: Snapshot): Owed[] {
  const { graph } = snapshot
  const fires = ({ resource, attribute }: Source): boolean =>
    resource.address === issuer.address && !graph.isSet(issuer.block, attribute)
  return existingBelow(issuer, snapshot)
    .filter((user) => sourcesOf(user, graph.inputsOfMeta(user.block, 'triggers'), snapshot).some(fires))
    .map((user) => toReplace(user, issuer.address, snapshot))
}

/** A local file that this runner lacks is created, which sets off no `replace_triggered_by`, however its content changes. */
function triggeredByMissingFiles(members: readonly Change[], snapshot: Snapshot): Resource[] {
  const files = members
    .map(({ resource }) => resource)
    .filter((file) => isMissingFile(file) && argumentChanges(file, snapshot).length > 0)
  const setOffBy = (cause: Resource): Resource[] => {
    const fires = (source: Source): boolean =>
      source.resource === cause &&
      (files.includes(cause) ? changesValue(source) : ['', 'id'].includes(source.attribute))
    return existingBelow(cause, snapshot).filter((user) =>
      sourcesOf(user, snapshot.graph.inputsOfMeta(user.block, 'triggers'), snapshot).some(fires),
    )
  }
  return [...reachable(files, setOffBy)].filter((user) => !isReplaced(user) && actionOf(user) !== 'delete')
}

function toReplace(resource: Resource, certificate: string, snapshot: Snapshot): Owed {
  return {
    ...owedFor({ resource, certificates: [certificate], other: 'nothing', arguments: [] }, certificate, [], snapshot),
    replace: true,
    // Only a plan that leaves it alone shows that it has no other change.
    ...(resource.change?.action !== 'no-op' && { configuration: '' }),
  }
}

export function leftUnchanged(user: Resource): Owed {
  return { address: user.address, cause: 'unchanged', replace: false, object: objectDigest(user), configuration: '' }
}

/** Stays the same for as long as the certificate is the only input of a resource that changes. */
function configurationOf(
  user: Resource,
  certificate: string,
  owed: readonly string[],
  snapshot: Snapshot,
): { digest: string; isWhole: boolean } {
  const { graph, plan, configuration } = snapshot
  const renewed = graph.below([blockOf(certificate)]).add(blockOf(certificate))
  const all = graph
    .argumentsOf(user.block)
    .sort()
    .map((name) => graph.inputsOf(user.block, name))
  const variables = unique(all.flatMap((inputs) => inputs.variables))
  const open = variables.filter((name) => !configuration.sensitiveVariables().includes(name))
  const sources = all
    .flatMap((inputs) => sourcesOf(user, inputs, snapshot))
    .filter(({ resource }) => !renewed.has(resource.block) && !owed.includes(resource.address))
    .filter(({ resource, attribute }) => !resource.sensitive.some((mirror) => isMarked(mirror, attribute)))
  const digest = shortDigest([
    all.map(({ expressions }) => expressions.map(({ text }) => text.replace(/\s+/g, ' '))),
    open.map((name) => (isRecord(plan.variables) ? plan.variables[name] : null)),
    sources.map((source) => valueOf(source, 'before')),
  ])
  const isHidden = all.some(({ incomplete, expressions }) => incomplete || readsFiles(expressions))
  return { digest, isWhole: !isHidden && open.length === variables.length }
}

export function isPending({ object }: Owed, resource: Resource | undefined): boolean {
  return resource !== undefined && (!resource.before || resource.tainted || objectDigest(resource) === object)
}

/** Once the certificate is issued no plan has the root without it, but the journal knows what such a plan showed. */
export function byJournal(change: Change, { address, owed }: JournalEntry, snapshot: Snapshot): Change {
  const { resource } = change
  const record = owed.find((one) => one.address === resource.id && one.cause !== 'unchanged')
  const isOwed = record && isCreated(resource) && isPending(record, resource)
  if (!record || !(isOwed || change.certificates.includes(address))) return change
  const known = { ...change, certificates: unique([...change.certificates, address]) }
  const now = configurationOf(
    resource,
    address,
    owed.map((one) => one.address),
    snapshot,
  )
  const isProved = now.digest === record.configuration && ['certificate', 'recurring'].includes(record.cause)
  const proved = record.cause === 'recurring' || change.other === 'recurring' ? 'recurring' : 'nothing'
  // What a failed apply destroyed has no old values to go by.
  if (!(resource.before ?? resource.recorded)) return { ...known, other: isProved ? proved : 'unknown' }
  // A local file recurs on every new runner, whatever is in it.
  const isOnlyOurs = now.isWhole && (record.cause === 'certificate' || isMissingFile(resource))
  if (isProved && (change.other !== 'release' || isOnlyOurs)) return { ...known, other: proved }
  return record.cause === 'both' && isOwed && resource.tainted ? { ...known, other: 'release' } : known
}

/** The entry with only what a fresh plan shows to be left. `deployed` is what this run has applied for it. */
export function remaining(
  entry: JournalEntry,
  changes: readonly Change[],
  snapshot: Snapshot,
  deployed: readonly string[] = [],
): JournalEntry {
  const members = membersOf(entry.address, changes).filter(({ resource }) => resource.address !== entry.address)
  // What recurs is in every plan. It is run again only along with something else.
  const isSettled = ({ resource, other, behind }: Change): boolean =>
    (other === 'recurring' || onlyAwaitsRead(resource, snapshot)) &&
    deployed.includes(resource.address) &&
    behind !== 'yes' &&
    !isMissingFile(resource)
  const left = members.every(isSettled) ? [] : members
  // One that was left unchanged may since have been given a trigger, as `not-deployed` advises, or a change.
  const cured = [
    ...certsAt([entry.address], snapshot).flatMap((cert) => triggeredBy(cert, snapshot)),
    ...left.filter(({ resource }) => isReplaced(resource)).map((one) => owedFor(one, entry.address, left, snapshot)),
  ]
  const owed = entry.owed.map((one) => {
    if (one.unsent) return afterFailedUpdate(one, entry.address, left, snapshot)
    const isWaiting = one.cause === 'unchanged' && isPending(one, snapshot.plan.byId.get(one.address))
    return (isWaiting ? cured.find(({ address }) => address === one.address) : undefined) ?? one
  })
  const unseen = owed.filter((one) => {
    const resource = snapshot.plan.byId.get(one.address)
    if (!isPending(one, resource) || actionOf(resource) === 'delete') return false
    return one.cause === 'unchanged' || (one.replace && !deployed.includes(one.address))
  })
  const seen = left.map((change) => {
    const recorded = owed.find(({ address }) => address === change.resource.address)
    const record = recorded ?? owedFor(change, entry.address, left, snapshot)
    return { ...record, replace: record.replace && isReplaced(change.resource) }
  })
  return { ...entry, owed: [...new Map([...seen, ...unseen].map((one) => [one.address, one])).values()] }
}

/** A plan that does not repeat a failed update is no proof that the update took. */
function afterFailedUpdate(owed: Owed, certificate: string, left: readonly Change[], snapshot: Snapshot): Owed {
  const resource = snapshot.plan.byId.get(owed.address)
  const change = left.find((one) => one.resource === resource)
  if (!resource || (change && owed.cause !== 'unchanged')) return owed
  return { ...(change ? owedFor(change, certificate, left, snapshot) : leftUnchanged(resource)), unsent: owed.unsent }
}

/** What an apply can do something about. */
export function toApply({ owed }: JournalEntry): Owed[] {
  return owed.filter(({ cause }) => cause !== 'unchanged')
}

/** What stays of an entry once no plan has anything left for it. With `new-key`, its outputs have yet to be verified. */
export function asDeployed(entry: JournalEntry): JournalEntry {
  const owed = entry.owed.filter(({ cause }) => cause === 'unchanged')
  return { ...entry, owed, outputs: entry.newKey && entry.outputs }
}
