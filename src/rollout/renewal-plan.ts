import { code, codeList } from '../base/text.js'
import { isIssuing, revokesOnDestroy, upstream } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { matchesAddress } from '../plan/address.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import { findingOf } from '../rules/judge.js'
import { CHANGE_RULES } from '../rules/registry.js'
import type { PlanOptions } from '../terraform/terraform.js'
import { Baseline, renewalsIn } from './baseline.js'
import { addressesOf, blocksOf, holdOf, holding, realChanges } from './hold.js'
import { canGoFirst, createFirst, isRemovedByIssuingFirst } from './issuance.js'
import { membersOfDeployment, membersOfIssuance } from './membership.js'
import type { Planned, Session } from './session.js'

/** Certificates that are renewed together. */
export interface Batch {
  /** `deploy`: an earlier run issued them. `staged`: issue, then bind. `together`: destroying the old one revokes it. */
  mode: 'deploy' | 'staged' | 'together'
  addresses: string[]
}

/** A renewal, worked out and judged. Nothing has been applied. */
export interface RenewalPlan {
  mode: Batch['mode']
  full: Planned
  /** The whole root, with this renewal in it and the others held. */
  planned: Planned
  certificates: Holder[]
  members: Resource[]
  /** The ids of everything that its applies may change. */
  allowed: Set<string>
  /** The addresses that have changes of the release's own. */
  pending: Set<string>
  pendingOutputs: readonly string[]
  /** Other certificates that are due, and can be held while this one is bound. */
  held: Holder[]
  /** The blocks of other renewals that cannot be held, and all below them. */
  unheld: Set<string>
  /** What makes a plan issue these certificates and no others. */
  options: PlanOptions
  dependencies: Dependencies
  findings: Finding[]
}

export function holdersAt(addresses: readonly string[], { byAddress, holders }: Inventory): Holder[] {
  return addresses.flatMap(
    (address) => byAddress.get(address) ?? holders.find(({ resource }) => resource.address === address) ?? [],
  )
}

/** Works out what a batch would change, and what stands in its way. */
export async function planRenewal(session: Session, full: Planned, { mode, addresses }: Batch): Promise<RenewalPlan> {
  // Replacing a certificate can mend a failed postcondition on it, but no other error.
  if (full.plan.errored && !full.plan.checks.some(({ status, kind }) => status === 'fail' && kind === 'resource'))
    throw session.planFailure(full)
  const dependencies = await session.dependencies(full)
  const baseline = await Baseline.of(session, full, dependencies)
  const chosen = holdersAt(addresses, full)
  const others = renewalsIn(full).filter((holder) => mode === 'deploy' || !chosen.includes(holder))
  const held = others.filter((holder) => !baseline.objectionTo(holder))
  const options = mode === 'deploy' ? holding(held) : issuingOptions(session, full, chosen, held, mode)
  const isPlain = !options.withoutRefresh && (options.overrides?.length ?? 0) + (options.replaces?.length ?? 0) === 0
  const planned = isPlain ? full : await session.plan('the renewal', options, full)
  if (planned.plan.errored) throw session.planFailure(planned)

  const certificates = holdersAt(addresses, planned)
  const unheldBlocks = blocksOf(others.filter((holder) => !held.includes(holder)))
  const unheld = new Set([...unheldBlocks, ...dependencies.below(unheldBlocks)])
  const found =
    mode === 'deploy'
      ? membersOfDeployment(certificates, planned, dependencies)
      : membersOfIssuance(certificates, planned, baseline, dependencies)
  // What follows a renewal that is not ours is no part of ours, even where it shares a block with it.
  const members = found.members.filter((resource) => !followsAnother(resource, planned, addresses, others))
  const outsiders = realChanges(planned).filter(
    (resource) => !members.includes(resource) && !followsAnother(resource, planned, addresses, held),
  )
  const above = dependencies.above([...members.map(({ block }) => block), ...movedBlocks(full)])
  const moved = new Set(full.plan.resources.filter(({ change }) => change?.movedFrom).map(({ id }) => id))
  const pulledIn = outsiders.filter(({ block, id }) => above.has(block) || moved.has(id))
  const named = session.assessor.settings.options.certificates
  const mixed = found.mixed.filter(
    (one) =>
      members.includes(one) &&
      !(addresses.includes(one.address) && named.some((pattern) => matchesAddress(pattern, one.address))),
  )
  const ties = [
    ...mixed.map((resource) => tie(resource, addresses, 'changes both with the renewal and for a reason of its own')),
    ...pulledIn.map((resource) => tie(resource, addresses, whyPulledIn(resource, planned, moved))),
  ]
  const involved = new Set([...members, ...pulledIn].map(({ address }) => address))
  const below = dependencies.below(blocksOf(certificates))
  const risks = session.assessor
    .examine(CHANGE_RULES, planned)
    .filter(
      ({ rule, address }) =>
        involved.has(address) || (rule === 'consumer-lags' && below.has(planned.plan.byId.get(address)?.block ?? '')),
    )
    .filter((finding) => mode !== 'staged' || !isRemovedByIssuingFirst(finding, planned))
  return {
    mode,
    full,
    planned,
    certificates,
    members,
    allowed: new Set([...members, ...pulledIn].map(({ id }) => id)),
    pending: new Set(outsiders.filter((resource) => !pulledIn.includes(resource)).map(({ address }) => address)),
    pendingOutputs: mode === 'deploy' ? [] : (baseline.changedOutputs ?? []),
    held,
    unheld,
    options,
    dependencies,
    findings: session.assessor.weigh([...ties, ...risks]),
  }
}

/** A hold covers every instance of a block, so a chosen sibling of a held certificate has to be replaced by name. */
function issuingOptions(
  session: Session,
  full: Planned,
  chosen: readonly Holder[],
  held: readonly Holder[],
  mode: Batch['mode'],
): PlanOptions {
  const unforceable = session.reachOf(blocksOf(chosen.filter(({ spec }) => !spec.renewal?.replaceable)), full)
  const holdable = held.filter((holder) => !unforceable.has(holder.resource.block) && holdOf(holder))
  const reach = session.reachOf(blocksOf(holdable), full)
  const forced = chosen.filter((holder) => {
    const { spec, resource, stored } = holder
    return (
      spec.renewal?.replaceable &&
      (!isIssuing(holder) ||
        reach.has(resource.block) ||
        holdable.some((other) => holdOf(other)?.withoutRefresh) ||
        spec.renewal.vanishesWhenDue?.(stored))
    )
  })
  // A saved refresh would erase a due certificate of such a provider, and with it the old key.
  const withoutRefresh = chosen.some(({ spec, stored }) => spec.renewal?.vanishesWhenDue?.(stored))
  return holding(holdable, {
    replaces: addressesOf(forced),
    withoutRefresh,
    overrides: mode === 'together' ? createFirst(chosen, full) : [],
  })
}

function followsAnother(
  resource: Resource,
  planned: Inventory,
  ours: readonly string[],
  others: readonly Holder[],
): boolean {
  const holder = planned.byAddress.get(resource.address)
  if (!holder || ours.includes(resource.address)) return false
  const issuing = [holder, ...upstream(holder)].filter(isIssuing).map((one) => one.resource.address)
  const signedByOurs =
    holder.spec.role === 'issuer' &&
    planned.dependencies.above([resource.block]).has(planned.plan.byId.get(ours[0] ?? '')?.block ?? '')
  return !signedByOurs && issuing.length > 0 && issuing.every((address) => addressesOf(others).includes(address))
}

function movedBlocks({ plan }: Inventory): string[] {
  return plan.resources.filter(({ change }) => change?.movedFrom).map(({ block }) => block)
}

function whyPulledIn(resource: Resource, planned: Inventory, moved: ReadonlySet<string>): string {
  const holder = planned.byAddress.get(resource.address)
  if (holder && isIssuing(holder)) return 'would be issued along with it, and cannot be held'
  return moved.has(resource.id)
    ? 'has a pending `moved` block and a change, which every targeted apply takes along'
    : 'has a pending change, and the renewal depends on it'
}

export function tie({ address }: Resource, certificates: readonly string[], why: string): Finding {
  return findingOf('renewal-tied', {
    about: address,
    message: `${code(address)} ${why}, so ${codeList(certificates)} cannot be renewed by itself.`,
    fix: 'Run `apply` first, which ships that change with the renewal held. If they may go together, waive this finding.',
  })
}

/** How each certificate has to be renewed. Unfinished work comes first. */
export function batchesOf(toIssue: readonly Holder[], toDeploy: readonly Holder[]): Batch[] {
  const staged = (holder: Holder): boolean => (isIssuing(holder) ? canGoFirst(holder) : !revokesOnDestroy(holder))
  const batches: Batch[] = [
    { mode: 'deploy', addresses: addressesOf(toDeploy) },
    { mode: 'staged', addresses: addressesOf(toIssue.filter(staged)) },
    { mode: 'together', addresses: addressesOf(toIssue.filter((holder) => !staged(holder))) },
  ]
  return batches.filter(({ addresses }) => addresses.length > 0)
}
