import { unique } from '../base/collections.js'
import { failureOf, type Failure } from '../base/errors.js'
import { originsOf, renewalsIn } from '../decide/hold.js'
import { hasOldToKeep, withoutRetiring, type Abilities } from '../decide/issue-order.js'
import { addressesIn } from '../decide/issuer-errors.js'
import { waitingForIssuer, withheldOutputs } from '../decide/key-change.js'
import { acceptedIn, rejectedIn } from '../decide/new-certificate.js'
import { awaitingKey } from '../decide/new-key.js'
import { deployedFor } from '../decide/outcome.js'
import { toApply } from '../decide/owed.js'
import { keylessCertificates, partedPairs } from '../decide/parted-pairs.js'
import { affectedBy, deployTargets, straysIn, tieFindings } from '../decide/renewal-scope.js'
import { only } from '../decide/targets.js'
import { changesOf, type Evidence } from '../decide/unrelated-changes.js'
import { rotationStepsIn } from '../estate/rotation-steps.js'
import { isDue } from '../inventory/changes.js'
import type { JournalEntry } from '../inventory/journal.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { Snapshot } from '../inventory/types.js'
import { combined, type PlanOptions } from '../plan/options.js'
import { applyChecked, blocked, blockingAmong, gate, type Result } from './gate.js'
import { abilitiesOf, plan, readState, withJournal, type OpenRoot, type Planned } from './open-root.js'
import { consultOthers } from './other-roots.js'
import { underPolicy } from './root.js'

/** What any apply that deploys these entries needs: the replacements that they are owed, and their old certificates kept. */
export function finishing(
  root: OpenRoot,
  entries: readonly JournalEntry[],
  state: Snapshot,
  abilities: Abilities,
): PlanOptions {
  const addresses = entries.map(({ address }) => address)
  const replaces = entries.flatMap((entry) => {
    const deployed = deployedFor(entry.address, root.history.events)
    return entry.owed
      .filter(({ address, replace }) => replace && !deployed.includes(address))
      .map(({ address }) => address)
  })
  return combined(
    withJournal(root, abilities),
    withoutRetiring(certsAt(addresses, state).filter(({ hasDeposed }) => hasDeposed)),
    {
      replaces,
      keepOutputs: withheldOutputs(root.history.journal.filter(({ address }) => !addresses.includes(address))),
      keepOld: addresses.filter((address) => hasOldToKeep(address, state) && abilities.canAddResource(address)),
    },
  )
}

/**
 * What would issue a certificate in a plan from now on, or hand out a key that has none yet. One whose window is its
 * whole life is due again at once.
 */
export function stillDue({ history }: OpenRoot, whole: Snapshot, state: Snapshot): string[] {
  const due = renewalsIn(whole).filter(({ resource }) => {
    const now = state.byAddress.get(resource.address)
    return now !== undefined && (isDue(now) || now.resource.tainted)
  })
  const forced = state.certs.filter((cert) => cert.spec.role === 'issuer' && !cert.resource.deposed && isDue(cert))
  return unique([
    ...originsOf(due, whole),
    ...addressesOf(forced.filter(({ expiry }) => !expiry.rotating)),
    ...waitingForIssuer(history.journal, whole, state),
  ])
}

/** Records what an apply did for each entry. */
export function recordDeployed({ history }: OpenRoot, entries: readonly JournalEntry[], { done }: Result): void {
  for (const entry of entries) {
    const addresses = entry.owed.map(({ address }) => address).filter((address) => done.includes(address))
    history.events.push({ certificate: entry.address, kind: 'deployed', addresses })
  }
}

/** Applies what these certificates are owed, and nothing else. Returns those that nothing has stopped. */
export async function deploy(
  root: OpenRoot,
  whole: Planned,
  certificates: readonly string[],
  evidence: Evidence,
): Promise<string[]> {
  const { history, tool } = root
  const [state, abilities] = [await readState(root, whole), await abilitiesOf(root)]
  const rejected = addressesOf(rejectedIn(history.journal, state))
  const forbidden = history.journal
    .filter(({ address }) => rejected.includes(address))
    .flatMap(toApply)
    .map(({ address }) => address)
  let left = acceptedIn(history.journal, state).filter(({ address }) => certificates.includes(address))
  const stop = (addresses: readonly string[], failure: Failure): void => {
    for (const certificate of addresses) history.events.push({ certificate, kind: 'failed', failure })
    left = left.filter(({ address }) => !addresses.includes(address))
  }
  const shared = left.filter((entry) =>
    toApply(entry).some(({ address, cause }) => cause !== 'recurring' && forbidden.includes(address)),
  )
  stop(
    shared.map(({ address }) => address),
    SHARED,
  )
  const keyless = waitingForIssuer(history.journal, whole, state)
  stop(
    left
      .filter((entry) => toApply(entry).some(({ address }) => keyless.includes(address)))
      .map(({ address }) => address),
    KEYLESS,
  )
  for (const entry of left) {
    const ties = underPolicy(root, tieFindings(awaitingKey(entry, whole), [entry.address], whole))
    const blocking = blockingAmong(root, ties)
    if (blocking.length > 0) stop([entry.address], blocked(blocking))
  }

  while (left.length > 0) {
    const ours = left.map(({ address }) => address)
    const theirs = history.journal
      .filter(({ address }) => !ours.includes(address))
      .flatMap(toApply)
      .map(({ address }) => address)
    const due = stillDue(root, whole, state)
    const targets = deployTargets(left, whole).filter((address) => !due.includes(address))
    const options = combined(
      finishing(root, left, state, abilities),
      only(whole, targets, [...due, ...theirs], abilities.canOverride),
    )
    const planned = await plan(root, 'to deploy', options, whole)
    if (planned.plan.errored) {
      const failure = failureOf(tool.failure('bind-failed', 'The plan to deploy', planned.errors))
      stop(affectedBy(addressesIn(planned.errors, targets), left, whole), failure)
      continue
    }
    // An issuer such as Vault shows only now which CA signed the certificate.
    if (rotationStepsIn(planned).length > 0) await consultOthers(root, planned)
    const changes = changesOf(planned, { ...evidence, renewing: [], journal: history.journal })
    const parted = partedPairs(planned, whole, history.journal)
    const verdict = gate(root, planned, [
      ...tieFindings(straysIn(planned, changes, ours, []), ours, planned),
      ...(parted.length > 0 ? parted : keylessCertificates(planned)),
    ])
    if ('blocking' in verdict) {
      stop(
        affectedBy(
          verdict.blocking.map(({ address }) => address),
          left,
          whole,
        ),
        blocked(verdict.blocking),
      )
      continue
    }
    const result = await applyChecked(root, 'deploy', verdict)
    recordDeployed(root, left, result)
    // What only waited for another certificate's resource gets its turn in the next round.
    if (result.errors.length > 0) {
      const failure = failureOf(tool.failure('bind-failed', 'The apply (deploy)', result.errors))
      stop(affectedBy([...result.failed, ...addressesIn(result.errors, targets)], left, whole), failure)
    }
    break
  }
  return left.map(({ address }) => address)
}

const SHARED: Failure = {
  reason: 'bad-certificate',
  message: 'A new certificate was not deployed, since a resource that uses it would also get one that was rejected.',
  remedy: 'Check the issuer of the rejected one. Then run `certgate renew` again.',
}

const KEYLESS: Failure = {
  reason: 'issuance-failed',
  message:
    'A new certificate was not deployed, since that would also deploy a new key whose certificate is not issued yet.',
  remedy: 'Check the issuer of the other certificate. Then run `certgate renew` again.',
}
