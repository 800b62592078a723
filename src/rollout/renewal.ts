import { unique } from '../base/collections.js'
import { carryingRelease } from '../decide/changed-values.js'
import { renewalsIn } from '../decide/hold.js'
import { forcing, issuedFirstIn } from '../decide/issue-order.js'
import { replacedForKeys } from '../decide/key-change.js'
import { keptKeyFindings } from '../decide/key-checks.js'
import { outputsTiedTo } from '../decide/outputs.js'
import { entryFor, membersOf, toApply } from '../decide/owed.js'
import type { Change } from '../decide/reason.js'
import { affectedBy, missingDeployers, tieFindings, tiedTo } from '../decide/renewal-scope.js'
import { baselineOf, changesOf, type Evidence } from '../decide/unrelated-changes.js'
import { isIssuing } from '../inventory/changes.js'
import { awaitingNewKey, type JournalEntry } from '../inventory/journal.js'
import { addressesOf, certsAt } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { isCreated } from '../plan/changes.js'
import { combined, type PlanOptions } from '../plan/options.js'
import type { Finding } from '../rules/finding.js'
import { tieFinding } from '../rules/run/renewal-tied.js'
import { planWithout } from './hold.js'
import { abilitiesOf, plan, planFailure, type OpenRoot, type Planned } from './open-root.js'
import { changeFindings, consultOthers } from './other-roots.js'
import { underPolicy } from './root.js'

/** Some certificates' renewal, worked out. Nothing has been applied. */
export interface Renewal {
  /** The whole root, with the renewal in it. */
  whole: Planned
  /** What made it so, beside the replacements that the entries with a new key ask for. */
  options: PlanOptions
  evidence: Evidence
  changes: Change[]
  /** One for each certificate, and for each that is signed anew because of one. */
  entries: JournalEntry[]
  risks: Finding[]
}

export async function planRenewal(
  root: OpenRoot,
  full: Planned,
  certs: readonly CertificateResource[],
  { named = [], journal = root.history.journal }: Partial<Pick<Evidence, 'named' | 'journal'>> = {},
): Promise<Renewal> {
  const keyed = awaitingNewKey(journal, full).filter(({ address }) => addressesOf(certs).includes(address))
  const others = certs.filter(({ resource }) => !keyed.some(({ address }) => address === resource.address))
  const options = forcing(others, full, root.base.withoutRefresh)
  const forced = combined(options, { replaces: replacedForKeys(keyed, full) })
  const isForced = (forced.replaces?.length ?? 0) + (forced.overrides?.length ?? 0) > 0
  const whole = isForced ? await plan(root, 'the renewal', forced, full) : full
  const { planned, omission } = await planWithout(root, full, unique([...renewalsIn(full), ...certs.filter(isIssuing)]))
  // An error that the renewal itself brings on, such as a `count` that becomes unknown, is gone once it is issued.
  if (whole.plan.errored && !planned) throw planFailure(root, whole)
  const known = { named, journal }
  const renewing = addressesOf([...renewalsIn(whole), ...certs])
  const evidence = { ...known, renewing, baseline: planned && baselineOf(planned, omission, full, known) }
  return { ...(await scopeOf(root, whole, addressesOf(certs), evidence)), options }
}

/** For certificates that `whole` issues as it is. */
export async function scopeOf(
  root: OpenRoot,
  whole: Planned,
  chosen: readonly string[],
  evidence: Evidence,
): Promise<Renewal> {
  const changes = changesOf(whole, evidence)
  const members = chosen.flatMap((address) => membersOf(address, changes))
  const signed = certsAt(
    members.map(({ resource }) => resource.id),
    whole,
  ).filter(isIssuing)
  const issuers = unique([...certsAt(chosen, whole), ...signed])
  const started = evidence.journal.filter(
    (entry) => entry.newKey ?? (toApply(entry).length > 0 || entry.owed.length === 0),
  )
  const entries = issuers.map((cert) =>
    entryFor(
      cert,
      changes,
      whole,
      started.find(({ address }) => address === cert.resource.address),
    ),
  )
  const involved = [...members, ...chosen.flatMap((address) => tiedTo(address, changes, whole))].map(
    ({ resource }) => resource.address,
  )
  const below = whole.graph.below(chosen.map(blockOf))
  const issuedFirst = issuedFirstIn(whole, await abilitiesOf(root), issuers)
  await consultOthers(root, whole)
  const risks = changeFindings(root, whole, { estate: root.history.estate, issuedFirst }).filter(({ rule, address }) =>
    rule === 'consumer-lags'
      ? below.has(blockOf(address)) && !whole.plan.errored
      : involved.includes(address) || chosen.includes(address),
  )
  const keptKeys = underPolicy(
    root,
    awaitingNewKey(entries, whole).flatMap((entry) => keptKeyFindings(entry, whole)),
  )
  return { whole, options: {}, evidence, changes, entries, risks: [...risks, ...keptKeys] }
}

/** The other changes that stand in a renewal's way. */
export function tiesOf(root: OpenRoot, { whole, changes, entries, evidence }: Renewal): Finding[] {
  const ties = entries.flatMap((entry) => {
    const { address } = entry
    const below = whole.graph.below([blockOf(address)])
    // Issuing harms no consumer. It settles what is unknown, and lets an `apply` that may not postpone go next.
    const canIssue = ({ resource, other }: Change): boolean =>
      below.has(resource.block) && (other === 'unknown' || !root.settings.hold)
    const own = tiedTo(address, changes, whole)
    const rerun = membersOf(address, changes).flatMap((one) =>
      own.includes(one) || !isCreated(one.resource) ? [] : one.resource,
    )
    const missing = certsAt([address], whole).flatMap((cert) => missingDeployers(cert, changes, whole))
    const tied = [...own, ...missing, ...carryingRelease(rerun, changes, whole)].filter((change) => !canIssue(change))
    const outputs = root.settings.hold ? outputsTiedTo(entry, whole, evidence.baseline) : []
    return [
      ...tieFindings(tied, [address], whole),
      ...outputs.map((name) => tieFinding({ address: `output.${name}`, kind: 'change', arguments: [] }, [address])),
    ]
  })
  return underPolicy(root, ties)
}

/** The entries that none of these findings stands in the way of. */
export function unaffectedBy(blocking: readonly Finding[], { entries, whole }: Renewal): JournalEntry[] {
  const stopped =
    blocking.length > 0
      ? affectedBy(
          blocking.map(({ address }) => address),
          entries,
          whole,
        )
      : []
  return entries.filter(({ address }) => !stopped.includes(address))
}
