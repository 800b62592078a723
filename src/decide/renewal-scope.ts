import { unique } from '../base/collections.js'
import { isIssuing, revokesOnDestroy } from '../inventory/changes.js'
import type { JournalEntry } from '../inventory/journal.js'
import { realChanges } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { isCreated } from '../plan/changes.js'
import type { Finding } from '../rules/finding.js'
import { tieFinding } from '../rules/run/renewal-tied.js'
import { isAddedOrRemoved, membersOf, toApply } from './owed.js'
import { causeOf, type Change } from './reason.js'

/** The changes that are not a renewal's, but that no targeted apply can part from it. `whole` is a plan of the root. */
export function tiedTo(certificate: string, changes: readonly Change[], whole: Snapshot): Change[] {
  const members = membersOf(certificate, changes)
  const blocks = new Set([blockOf(certificate), ...members.map(({ resource }) => resource.block)])
  const above = whole.graph.above(blocks)
  const pulledIn = changes.filter(({ resource: { block } }) => above.has(block) && !blocks.has(block))
  return [...members, ...pulledIn].filter(isUnrelated)
}

/**
 * What deploys a certificate by a provisioner, and is not in the state. It may be new, or a failed apply may have destroyed
 * it and left its service running. That is assumed where something above it is tainted, or the old certificate is revoked.
 */
export function missingDeployers(cert: CertificateResource, changes: readonly Change[], { graph }: Snapshot): Change[] {
  const tainted = changes.filter(({ resource }) => resource.tainted).map(({ resource }) => resource.block)
  return changes.filter((change) => {
    const { block } = change.resource
    if (!change.certificates.includes(cert.resource.address) || !isAddedOrRemoved(change)) return false
    if (!isCreated(change.resource) || graph.inputsOfMeta(block, 'provisioners').expressions.length === 0) return false
    return revokesOnDestroy(cert) || tainted.some((one) => graph.above([block]).has(one))
  })
}

function isUnrelated(change: Change): boolean {
  return !['certificate', 'recurring'].includes(causeOf(change))
}

/** What a plan that is about to be applied for some certificates changes besides. */
export function straysIn(
  planned: Snapshot,
  changes: readonly Change[],
  ours: readonly string[],
  mayIssue: readonly string[],
): Change[] {
  return changes.filter((change) => {
    const cert = planned.byAddress.get(change.resource.id)
    if (cert && isIssuing(cert) && !mayIssue.includes(cert.resource.address)) return true
    const isTheirs = causeOf(change) === 'certificate' && !change.certificates.some((one) => ours.includes(one))
    return isTheirs || isUnrelated(change)
  })
}

export function tieFindings(
  tied: readonly Change[],
  certificates: readonly string[],
  { byAddress }: Snapshot,
): Finding[] {
  return tied.map((change) => {
    const { address } = change.resource
    const cert = byAddress.get(address)
    const isOtherRenewal = cert !== undefined && isIssuing(cert) && change.other === 'nothing'
    const kind = isOtherRenewal ? 'renewal' : change.other === 'release' ? 'change' : 'doubt'
    return tieFinding({ address, kind, arguments: change.arguments }, certificates)
  })
}

/** The certificates that a problem at these addresses stands in the way of. All of them, where that cannot be told. */
export function affectedBy(
  addresses: readonly string[],
  entries: readonly JournalEntry[],
  { graph }: Snapshot,
): string[] {
  const scopeOf = (entry: JournalEntry): string[] => [entry.address, ...entry.owed.map(({ address }) => address)]
  const affected = unique(
    (addresses.length > 0 ? addresses : ['']).flatMap((address) => {
      // An entry knows instances apart; the graph knows only blocks.
      const listing = entries.filter((entry) => scopeOf(entry).includes(address))
      const madeOf = address.startsWith('output.') ? graph.inputsOfOutput(address.slice('output.'.length)).targets : []
      const near = entries.filter((entry) => {
        const blocks = scopeOf(entry).map(blockOf)
        if (madeOf.length > 0) return madeOf.some(({ block }) => blocks.includes(block))
        return graph.above(blocks).has(blockOf(address)) || graph.below(blocks).has(blockOf(address))
      })
      return ([listing, near].find((some) => some.length > 0) ?? entries).map((entry) => entry.address)
    }),
  )
  // A leaf that is signed anew for its CA waits with that CA.
  const leaves = entries.filter((entry) => affected.includes(entry.address)).flatMap(scopeOf)
  return entries.map((entry) => entry.address).filter((address) => leaves.includes(address))
}

/** What to target to deploy these entries. A targeted apply records an output only if all that it is made of is planned. */
export function deployTargets(entries: readonly JournalEntry[], whole: Snapshot): string[] {
  const { graph, plan } = whole
  const targets = entries.flatMap((entry) =>
    [...(entry.marks ? [] : [entry]), ...toApply(entry)].map(({ address }) => address),
  )
  const blocks = new Set(targets.map(blockOf))
  const planned = new Set([...blocks, ...graph.above(blocks)])
  const changing = new Set(realChanges(whole).map(({ block }) => block))
  const forOutputs = plan.changedOutputs.flatMap((name) => {
    const direct = graph.inputsOfOutput(name, 'order').targets.map(({ block }) => block)
    const all = [...direct, ...graph.above(direct)]
    const more = all.filter((block) => !planned.has(block))
    return all.some((block) => blocks.has(block)) && !more.some((block) => changing.has(block)) ? more : []
  })
  const others = plan.resources.filter(({ block }) => forOutputs.includes(block))
  return unique([...targets, ...others.map(({ address }) => address)])
}
