import { failureOf } from '../base/errors.js'
import { unreachableBlocks } from '../decide/issuer-errors.js'
import { begunKeys, keyEntryFor, keyUnder } from '../decide/key-change.js'
import { outsideKey } from '../decide/key-origin.js'
import type { Named } from '../decide/named.js'
import { certificatesWith } from '../decide/outcome.js'
import { toApply } from '../decide/owed.js'
import { straysIn, tieFindings } from '../decide/renewal-scope.js'
import { everythingBut, omitting } from '../decide/targets.js'
import { changesOf, type Evidence } from '../decide/unrelated-changes.js'
import { type Journal, type JournalEntry } from '../inventory/journal.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import type { Finding } from '../rules/finding.js'
import { attempt } from './conclude.js'
import { deploy } from './deploy.js'
import { blocked, blockingAmong } from './gate.js'
import { issue, recordFailure } from './issue.js'
import { isOnOldKey } from './old-keys.js'
import { plan, withNoRefresh, withOptions, type OpenRoot, type Planned } from './open-root.js'
import type { Progress } from './renew.js'
import { planRenewal, tiesOf, unaffectedBy, type Renewal } from './renewal.js'
import { recordMoves } from './resume.js'
import { compareWithJournal, planToVerify } from './verify.js'

// For resources that learn of a certificate one apply late.
const MOST_ROUNDS = 3

export type TiesOf = (certificate: string) => Finding[]
type Deployed = Pick<Progress, 'fresh' | 'done'>

export async function issueAndDeploy(
  plain: OpenRoot,
  { first, choice, named }: Progress,
  tiesElsewhere: TiesOf,
): Promise<Deployed> {
  const { history, settings } = plain
  const { toIssue, toFinish } = choice
  const { root, full, unreachable } = await aroundFailedIssuers(plain, first, [...addressesOf(toIssue), ...toFinish])
  const isOpen = (address: string): boolean => !certificatesWith('failed', history.events).includes(address)
  const open = (): CertificateResource[] => certsAt(addressesOf(toIssue).filter(isOpen), full)
  const rekeyed = open().filter((cert) => settings.options['new-key'] || isOnOldKey(root, cert))
  const journal = withNewKeys(root, rekeyed, full)
  const certs = open()
  let whole = full
  let evidence: Evidence = { journal: history.journal }
  await attempt(root, addressesOf(certs), async () => {
    if (certs.length === 0) return
    const renewal = await planRenewal(root, full, certs, { named: named && addressesOf(certs), journal })
    ;({ whole, evidence } = renewal)
    await issueAlone(
      root,
      { ...renewal, entries: renewal.entries.map((entry) => withNames(entry, named)) },
      tiesElsewhere,
    )
  })
  const ready = [...certificatesWith('issued', history.events), ...toFinish.filter(isOpen)]
  if (settings.options['dry-run'])
    announce(
      root,
      history.journal.filter(({ address }) => ready.includes(address)),
    )
  if (settings.options['dry-run'] || ready.length === 0) return { fresh: first, done: [] }
  await recordMoves(root, whole)
  return (await deployInRounds(root, ready, { whole, evidence, unreachable })) ?? { fresh: first, done: [] }
}

/** The journal as it will be once these certificates are on their way to new keys. One that has no such way fails. */
function withNewKeys(root: OpenRoot, certs: readonly CertificateResource[], full: Planned): Journal {
  const { journal } = root.history
  const begun = begunKeys(journal, full)
  const entries = certs.flatMap((cert) => {
    const entry = begun.find(({ address }) => address === cert.resource.address) ?? keyEntryFor(cert, full, journal)
    if (!entry) recordFailure(root, cert, outsideKey(cert, full))
    return entry ?? []
  })
  return [...journal.filter((one) => !entries.some(({ address }) => address === one.address)), ...entries]
}

function withNames(entry: JournalEntry, named: readonly Named[] = []): JournalEntry {
  const namedBy = named.find(({ address }) => address === entry.address)?.by
  return namedBy ? { ...entry, namedBy } : entry
}

/** Undefined where nothing got as far as a fresh plan. */
async function deployInRounds(
  root: OpenRoot,
  ready: readonly string[],
  { whole, evidence, unreachable }: { whole: Planned; evidence: Evidence; unreachable: readonly string[] },
): Promise<Deployed | undefined> {
  let deployed: Deployed | undefined
  for (let round = 1, left = ready; left.length > 0; round++) {
    const going = await deploy(root, whole, left, evidence)
    const omitted = unreachable.filter((one) => !going.includes(one))
    const fresh = going.length > 0 ? await planToVerify(root, whole, going, omitted) : undefined
    if (!fresh) break
    const { again, done } = compareWithJournal(root, fresh, going, evidence, round === MOST_ROUNDS)
    deployed = { fresh, done: [...(deployed?.done ?? []), ...done] }
    left = again
  }
  return deployed
}

/** Checks the whole renewal first, since issuance is rate limited. What stops one certificate stops no other. */
async function issueAlone(root: OpenRoot, renewal: Renewal, tiesElsewhere: TiesOf): Promise<void> {
  const { history, settings } = root
  const here = blockingAmong(root, [...tiesOf(root, renewal), ...renewal.risks])
  const elsewhere = new Map(
    renewal.entries.map(({ address }) => [address, blockingAmong(root, tiesElsewhere(address))]),
  )
  const blocking = [...here, ...[...elsewhere.values()].flat()]
  const entries = unaffectedBy(here, renewal).filter(({ address }) => elsewhere.get(address)?.length === 0)
  for (const { address: certificate } of renewal.entries.filter((entry) => !entries.includes(entry)))
    history.events.push({ certificate, kind: 'failed', failure: blocked(blocking) })
  if (settings.options['dry-run']) {
    announce(root, entries, renewal.whole)
    return
  }
  for (const entry of renewal.entries)
    for (const { address } of [entry, ...toApply(entry)]) history.notApplied.add(address)
  await issue(root, renewal, entries, (planned, ours) => {
    const found = changesOf(planned, renewal.evidence)
    return tieFindings(straysIn(planned, found, ours, ours), ours, planned)
  })
}

/** `issuing` is the plan that would issue them. */
function announce({ history }: OpenRoot, entries: readonly JournalEntry[], issuing?: Planned): void {
  for (const entry of entries)
    history.events.push({
      certificate: entry.address,
      kind: 'dry-run',
      addresses: toApply(entry).map(({ address }) => address),
      key: issuing && keyUnder(entry, issuing),
    })
}

/**
 * An issuer that cannot be refreshed may still issue, as Venafi does after a failure, so the root is planned without a
 * refresh. Failing that, it is planned without that issuer. Certificates that need what is down are recorded as failed.
 */
async function aroundFailedIssuers(
  root: OpenRoot,
  first: Planned,
  working: readonly string[],
): Promise<{ root: OpenRoot; full: Planned; unreachable: string[] }> {
  const down = unreachableBlocks(first.errors, first)
  if (down.length === 0) return { root, full: first, unreachable: [] }
  let view = withNoRefresh(root, first)
  let full = await plan(view, 'without a refresh')
  const { blocks: skipped } = omitting(first, [], down)
  const lacking = full.plan.errored
    ? [...skipped]
    : down.filter((block) => first.byBlock.get(block)?.[0]?.spec.role !== 'issuer')
  const failure = failureOf(root.tool.failure('issuance-failed', 'The plan', first.errors))
  // One with a consumer that is out of reach could be issued and never deployed.
  const stuck = certsAt(working, first).filter(({ resource: { block } }) =>
    [block, ...first.graph.below([block])].some((one) => lacking.includes(one)),
  )
  for (const cert of stuck) recordFailure(root, cert, failure)
  if (full.plan.errored && stuck.length < working.length) {
    view = withOptions(root, everythingBut(first, omitting(first, [], down)))
    full = await plan(view, 'without the issuer that fails')
  }
  const unreachable = first.plan.resources.filter(({ block }) => down.includes(block)).map(({ address }) => address)
  return { root: view, full, unreachable }
}
