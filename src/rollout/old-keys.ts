// A root's part in replacing the private key of another root's certificate, or in a dry run of that.
import { unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { goingAtOnce } from '../decide/deferral.js'
import { keyOriginOf } from '../decide/key-origin.js'
import { notVerified } from '../decide/named-outcome.js'
import { foreignEntry, nameOf, usersOf } from '../decide/other-roots.js'
import { certificatesWith } from '../decide/outcome.js'
import { canIssue } from '../decide/what-to-renew.js'
import type { Estate, Lag } from '../estate/graph.js'
import { wasIssued } from '../inventory/journal.js'
import { holdersOf, keyOf } from '../inventory/keys.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { plan, planFailure, readState, type History, type OpenRoot } from './open-root.js'
import { nameOfRoot } from './other-roots.js'
import type { Progress } from './renew.js'
import { clean } from './root.js'

function sourceAt(root: OpenRoot, address: string): Lag['source'] {
  return { root: nameOfRoot(root), address: clean(root, address) }
}

/** The keys that a root has issued new certificates in place of. `state` is how it is now. */
export function keysReplacedIn(root: OpenRoot, state: Snapshot): History['oldKeys'] {
  return root.history.journal
    .filter((entry) => wasIssued(entry, state.byAddress.get(entry.address)))
    .flatMap(({ address, newKey }) => (newKey ? { key: newKey.old, source: sourceAt(root, address) } : []))
}

export function isOnOldKey({ history }: OpenRoot, cert: CertificateResource): boolean {
  return history.oldKeys.some(({ key }) => key === keyOf(cert))
}

/** Goes on with what an interrupted run named: the certificates here on a key that it replaced in another root. */
export function withStranded(root: OpenRoot, progress: Progress): Progress {
  const { first, choice, named } = progress
  const stranded = first.certs.filter(
    (cert) =>
      !named &&
      !cert.resource.deposed &&
      isOnOldKey(root, cert) &&
      canIssue(cert, first) &&
      keyOriginOf(cert, first)?.kind === 'given',
  )
  if (stranded.length === 0) return progress
  const addresses = addressesOf(stranded)
  const { history, settings } = root
  history.events = history.events.filter(({ certificate }) => !addresses.includes(certificate))
  history.events.push(...goingAtOnce(addresses, settings.config, first.now))
  const toFinish = choice.toFinish.filter((address) => !addresses.includes(address))
  return { ...progress, choice: { ...choice, toIssue: unique([...choice.toIssue, ...stranded]), toFinish } }
}

/** Plans again where a certificate is on a key that another root was to replace. A dry run has no new key to plan with. */
export async function withOthersKeys(root: OpenRoot, progress: Progress): Promise<Progress> {
  const { named = [], choice } = progress
  const waiting = named.flatMap(({ address, awaitsOtherRoot }) => (awaitsOtherRoot ? address : []))
  const certs = choice.toIssue.filter(({ resource }) => waiting.includes(resource.address))
  if (certs.length === 0) return progress
  if (root.settings.options['dry-run']) {
    for (const cert of certs) {
      const { address: certificate, block } = cert.resource
      const below = progress.first.graph.below([block])
      const users = progress.first.plan.resources.filter((one) => one.mode === 'managed' && below.has(one.block))
      const addresses = [...holdersOf(keyOf(cert) ?? '', progress.first), ...users].map(({ address }) => address)
      root.history.events.push({
        certificate,
        kind: 'dry-run',
        addresses: addresses.filter((one) => one !== certificate),
        key: 'new',
      })
    }
    return { ...progress, choice: { ...choice, toIssue: choice.toIssue.filter((cert) => !certs.includes(cert)) } }
  }
  const first = await plan(root, "with the other roots' new keys")
  if (first.plan.errored) throw planFailure(root, first)
  root.history.latest = first
  return {
    ...progress,
    first,
    fresh: first,
    choice: { ...choice, toIssue: certsAt(addressesOf(choice.toIssue), first) },
  }
}

/** Fails the root if it still has a key that another root replaced. */
export async function checkOldKeys(root: OpenRoot, { first }: Progress, keys: History['oldKeys']): Promise<void> {
  const { history, settings } = root
  if (keys.length === 0 || settings.options['dry-run'] || certificatesWith('failed', history.events).length > 0) return
  const state = await readState(root, first)
  for (const { key, source } of keys) {
    const holders = holdersOf(key, state).map(({ address }) => address)
    if (holders.length === 0) continue
    const failure = notVerified(`${codeList(holders)} still has the old key of ${codeList([nameOf(source)])}.`)
    history.events.push({ certificate: '', kind: 'failed', failure })
  }
}

/** In a dry run: says what this root would change for the certificates that `other` would issue. */
export function announceFor(other: OpenRoot, root: OpenRoot, { first }: Progress, estate: Estate): void {
  for (const event of other.history.events) {
    const source = sourceAt(other, event.certificate)
    const provided = event.kind === 'dry-run' ? estate.provided(source) : []
    const users = provided.length > 0 ? usersOf(foreignEntry(source, provided), first) : []
    if (users.length > 0)
      root.history.events.push({
        certificate: nameOf(source),
        kind: 'dry-run',
        addresses: users.map(({ address }) => address),
      })
  }
}
