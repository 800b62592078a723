import { failureOf, type Failure } from '../base/errors.js'
import { originsOf, renewalsIn } from '../decide/hold.js'
import { forcing, issuing, orderOf, type Abilities } from '../decide/issue-order.js'
import { addressesIn, lastingErrors } from '../decide/issuer-errors.js'
import { halfReplaced, keyUsersOf, onTheSameKey, replacedForKeys } from '../decide/key-change.js'
import { obstacleIn } from '../decide/key-checks.js'
import { rejectionOf } from '../decide/new-certificate.js'
import { sharingTimer, toApply } from '../decide/owed.js'
import { affectedBy } from '../decide/renewal-scope.js'
import { deposedAbove, only } from '../decide/targets.js'
import { issuedIn } from '../decide/unrelated-changes.js'
import { canWait } from '../decide/what-to-renew.js'
import { wasIssued, type Journal, type JournalEntry } from '../inventory/journal.js'
import { keyOf } from '../inventory/keys.js'
import { addressesOf, blocksOf, certsAt } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { combined, type PlanOptions } from '../plan/options.js'
import type { Finding } from '../rules/finding.js'
import { applyChecked, applyIfQuiet, blocked, gate, type Result } from './gate.js'
import { abilitiesOf, plan, readState, withJournal, type OpenRoot, type Planned } from './open-root.js'
import type { Renewal } from './renewal.js'
import { recordMoves } from './resume.js'

/**
 * Issues the certificates in an apply of their own, along with the journal, and checks each new one.
 * `tiesIn` says what else the plan must not change.
 */
export async function issue(
  root: OpenRoot,
  renewal: Renewal,
  entries: readonly JournalEntry[],
  tiesIn: (planned: Planned, issuers: readonly string[]) => Finding[] = () => [],
): Promise<void> {
  const { history, tool } = root
  const { whole } = renewal
  const abilities = await abilitiesOf(root)
  const earlier = history.journal
  if (entries.length > 0) await recordMoves(root, whole)
  for (let left = deployable(root, whole, entries, abilities); left.length > 0;) {
    const addresses = left.map(({ address }) => address)
    const isWorthRecording = ({ owed, fingerprint, notAfter }: JournalEntry): boolean =>
      owed.length > 0 || (fingerprint ?? notAfter) !== null
    history.journal = [
      ...earlier.filter(({ address }) => !addresses.includes(address)),
      ...left.filter(isWorthRecording),
      ...sharingTimer(addresses, whole, earlier),
    ]
    const planned = await plan(
      root,
      'to issue',
      combined(optionsFor(renewal, left, abilities, history.journal), withJournal(root, abilities)),
      whole,
    )
    const verdict = planned.plan.errored ? undefined : gate(root, planned, tiesIn(planned, addresses))
    if (verdict && !('blocking' in verdict)) {
      const result = await applyChecked(root, 'issue', verdict).catch((thrown: unknown) => {
        history.journal = earlier
        throw thrown
      })
      await takeResult(root, whole, planned, left, result)
      // A resource that the last renewal could not reach is no better off for an attempt that issued nothing.
      const dropped = earlier.filter(({ address }) => !history.journal.some((one) => one.address === address))
      history.journal = [...history.journal, ...dropped.filter((one) => one.owed.length > toApply(one).length)]
      return
    }
    history.journal = earlier
    const at = verdict?.blocking.map(({ address }) => address) ?? addressesIn(planned.errors, addresses)
    const stopped = affectedBy(at, left, whole)
    const failure = verdict
      ? blocked(verdict.blocking)
      : failureOf(tool.failure('issuance-failed', 'The plan to issue', planned.errors))
    // An error that the renewal brings on in every plan, such as `prevent_destroy`, will not pass by waiting.
    for (const cert of certsAt(stopped, whole))
      recordFailure(root, cert, whole.plan.errored && !verdict ? { ...failure, reason: 'plan-failed' } : failure)
    left = left.filter(({ address }) => !stopped.includes(address))
  }
}

/** Fails the certificates that could be issued and never deployed, which would stop every release too. */
function deployable(
  root: OpenRoot,
  whole: Planned,
  entries: readonly JournalEntry[],
  abilities: Abilities,
): JournalEntry[] {
  const failures = new Map<string, Failure>()
  for (const entry of entries) {
    const cert = whole.byAddress.get(entry.address)
    const errors = cert ? lastingErrors(cert, whole.errors, whole) : []
    const failure =
      errors.length > 0
        ? failureOf(root.tool.failure('plan-failed', 'The plan', errors))
        : obstacleIn(whole, entry, abilities)
    if (failure) for (const address of onTheSameKey(entry, entries)) failures.set(address, failure)
  }
  for (const [address, failure] of failures)
    for (const cert of certsAt([address], whole)) recordFailure(root, cert, failure)
  return entries.filter(({ address }) => !failures.has(address))
}

function optionsFor(
  { whole, options }: Renewal,
  entries: readonly JournalEntry[],
  abilities: Abilities,
  journal: Journal,
): PlanOptions {
  const issuers = certsAt(
    entries.map(({ address }) => address),
    whole,
  )
  const together = addressesOf(issuers.filter((cert) => orderOf(cert, whole, abilities) === 'together'))
  const above = whole.graph.above(blocksOf(issuers))
  // Keys and requests are named one by one, since their other instances may be waiting for other certificates.
  const targets = entries.flatMap((entry) => [
    entry.address,
    ...toApply(entry)
      .map(({ address }) => address)
      .filter((address) => together.includes(entry.address) || (entry.newKey && above.has(blockOf(address)))),
  ])
  const waiting = halfReplaced(journal, whole)
    .filter((entry) => !entries.includes(entry))
    .flatMap((entry) => [entry.address, ...keyUsersOf(entry, whole)])
  const ours = originsOf(issuers, whole)
  const others = originsOf(
    renewalsIn(whole).filter((cert) => !issuers.includes(cert)),
    whole,
  ).filter((address) => !ours.includes(address))
  const safely = issuing(issuers, whole, abilities)
  const forced = safely.withoutRefresh ? forcing(issuers, whole, true) : {}
  return combined(
    options,
    forced,
    { replaces: replacedForKeys(entries, whole) },
    safely,
    only(
      whole,
      [...targets, ...deposedAbove(addressesOf(issuers), whole)],
      [...others, ...waiting],
      abilities.canOverride,
    ),
  )
}

export function recordFailure(
  { history, settings }: OpenRoot,
  cert: CertificateResource,
  failure: Failure,
  isServed = true,
): void {
  const advice = failure.reason === 'issuance-failed' ? cert.spec.renewal?.afterFailure : undefined
  const isUrgent =
    settings.options.certificates.length > 0 ||
    history.journal.some(({ address, newKey }) => newKey && address === cert.resource.address)
  history.events.push({
    certificate: cert.resource.address,
    kind: 'failed',
    failure: advice ? { ...failure, message: `${failure.message} ${advice}` } : failure,
    canWait: failure.reason === 'issuance-failed' && isServed && !isUrgent && canWait(cert),
  })
}

/** Some certificates may be new even though the apply failed. */
async function takeResult(
  root: OpenRoot,
  whole: Planned,
  planned: Planned,
  entries: readonly JournalEntry[],
  result: Result,
): Promise<void> {
  const { history, tool } = root
  const state = await readState(root, whole)
  const failed: CertificateResource[] = []
  for (const entry of entries) {
    const { address: certificate } = entry
    const [before, after] = [whole.byAddress.get(certificate), state.byAddress.get(certificate)]
    if (!before) continue
    const deployed = toApply(entry)
      .map(({ address }) => address)
      .filter((address) => result.done.includes(address))
    if (deployed.length > 0) history.events.push({ certificate, kind: 'deployed', addresses: deployed })
    const isNew = after?.certificate
      ? after.certificate !== before.certificate && !after.resource.tainted
      : result.done.includes(certificate)
    if (after && isNew) {
      const note = before.resource.before && before.spec.renewal?.withoutRetiring?.(before.stored)?.note
      history.events.push({ certificate, kind: 'issued', note })
      const why = wasIssued(entry, after) ? rejectionOf(after, entry) : entry.newKey && 'it is still for the old key'
      const isKeyKept = !entry.newKey && keyOf(after) !== undefined && keyOf(after) === keyOf(before)
      if (isKeyKept && entry.namedBy) history.events.push({ certificate, kind: 'key-kept' })
      if (why) history.events.push({ certificate, kind: 'rejected', why })
    } else if (result.errors.length === 0) {
      history.events.push({ certificate, kind: 'rejected', why: 'it still has the same certificate' })
    } else {
      const own = result.errors.filter(({ address }) => address === certificate)
      const isServed = entry.owed.every(
        ({ address }) => !whole.plan.byId.get(address)?.before || state.plan.byId.has(address),
      )
      recordFailure(
        root,
        before,
        failureOf(tool.failure('issuance-failed', 'The apply (issue)', own.length > 0 ? own : result.errors)),
        isServed,
      )
      failed.push(before)
    }
  }
  const issued = issuedIn(state, history.journal)
  history.journal = history.journal.filter(
    ({ address, rotating, newKey }) => newKey ?? (rotating || issued.includes(address)),
  )
  await clearCreateFirst(root, planned, failed)
}

/** The override leaves `create_before_destroy` in the state, where a later rename would end in a cycle. Deploying clears it. */
async function clearCreateFirst(
  root: OpenRoot,
  planned: Planned,
  failed: readonly CertificateResource[],
): Promise<void> {
  const { overrides = [], withoutRefresh } = planned.options
  const marked = failed.filter(({ resource }) =>
    overrides.some(({ block, createFirst }) => createFirst && block === resource.block),
  )
  if (marked.length === 0 || withoutRefresh) return
  const tidy = await plan(root, 'to tidy the state', { refreshOnly: true, targets: addressesOf(marked) }, planned)
  await applyIfQuiet(root, 'tidy the state', tidy)
}
