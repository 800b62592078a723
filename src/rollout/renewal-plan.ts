import { isIssuing, upstream } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf, matchesAddress } from '../plan/address.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import { CHANGE_RULES } from '../rules/registry.js'
import type { PlanOptions } from '../terraform/terraform.js'
import { Baseline, renewalsIn } from './baseline.js'
import type { Batch } from './batches.js'
import { membersOfDeployment } from './deployment.js'
import { addressesOf, blocksOf, holdOf, certsAt, holding, realChanges } from './hold.js'
import { createFirst, isRemovedByIssuingFirst } from './issuance.js'
import { membersOfIssuance } from './membership.js'
import type { Planned, Session } from './session.js'
import { pulledInBy, tie, whyPulledIn } from './ties.js'
import { owedTo } from './triggers.js'
import { unreached } from './wreckage.js'

/** A renewal, worked out and judged. Nothing has been applied. */
export interface RenewalPlan {
  mode: Batch['mode']
  full: Planned
  /** The whole root, with this renewal in it and the others held. */
  planned: Planned
  certificates: CertificateResource[]
  members: Resource[]
  /** The ids of everything that its applies may change. */
  allowed: Set<string>
  /** The addresses that have changes of the release's own. */
  pending: Set<string>
  pendingOutputs: readonly string[]
  /** Other certificates that are due, and can be held while this one is bound. */
  held: CertificateResource[]
  /** The blocks of other renewals that cannot be held, and all below them. */
  unheld: Set<string>
  /** What makes a plan issue these certificates and no others. */
  options: PlanOptions
  dependencies: Dependencies
  findings: Finding[]
}

/** Works out what a batch would change, and what stands in its way. */
export async function planRenewal(session: Session, full: Planned, { mode, addresses }: Batch): Promise<RenewalPlan> {
  // Replacing a certificate can mend a failed postcondition on it, but no other error.
  if (full.plan.errored && !full.plan.checks.some(({ status, kind }) => status === 'fail' && kind === 'resource'))
    throw session.planFailure(full)
  const dependencies = await session.dependencies(full)
  const baseline = await Baseline.of(session, full, dependencies, renewalsIn(full))
  const chosen = certsAt(addresses, full)
  const others = renewalsIn(full).filter((cert) => mode === 'deploy' || !chosen.includes(cert))
  const held = others.filter((cert) => !baseline.objectionTo(cert))
  const options =
    mode === 'deploy'
      ? holding(held, { replaces: owedTo(session, chosen.filter(wasInterrupted), full) })
      : issuingOptions(session, full, chosen, held, mode)
  const isPlain = !options.withoutRefresh && (options.overrides?.length ?? 0) + (options.replaces?.length ?? 0) === 0
  const planned = isPlain ? full : await session.plan('the renewal', options, full)
  if (planned.plan.errored) throw session.planFailure(planned)

  const certificates = certsAt(addresses, planned)
  const below = dependencies.below(blocksOf(certificates))
  const found =
    mode === 'deploy'
      ? membersOfDeployment(certificates, planned, dependencies)
      : membersOfIssuance(certificates, planned, baseline, dependencies)
  // What follows a renewal that is not ours is no part of ours, even where it shares a block with it.
  const follows = (resource: Resource, theirs: readonly CertificateResource[]): boolean =>
    !addresses.includes(resource.address) && followsOnly(theirs, resource, planned, below)
  const members = found.members.filter((resource) => !follows(resource, others))
  const outsiders = realChanges(planned).filter((resource) => !members.includes(resource) && !follows(resource, held))
  const pulledIn = pulledInBy(members, outsiders, planned, dependencies)
  // Whoever names a certificate means it as it is configured now.
  const isNamed = ({ address }: Resource): boolean =>
    addresses.includes(address) &&
    session.assessor.settings.options.certificates.some((pattern) => matchesAddress(pattern, address))
  const mixed = found.mixed.filter((resource) => members.includes(resource) && !isNamed(resource))
  const ties = [
    ...mixed.map((resource) => tie(resource, addresses, 'changes both with the renewal and for a reason of its own')),
    ...pulledIn.map((resource) => tie(resource, addresses, whyPulledIn(resource, planned))),
  ]
  const involved = new Set([...members, ...pulledIn].map(({ address }) => address))
  const risks = session.assessor
    .examine(CHANGE_RULES, planned)
    .filter(({ rule, address }) => involved.has(address) || (rule === 'consumer-lags' && below.has(blockOf(address))))
    .filter((finding) => mode !== 'staged' || !isRemovedByIssuingFirst(finding, planned))
  const unheld = blocksOf(others.filter((cert) => !held.includes(cert)))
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
    unheld: new Set([...unheld, ...dependencies.below(unheld)]),
    options,
    dependencies,
    findings: session.assessor.weigh([...ties, ...risks]),
  }
}

/** A consumer that was deleted outside Terraform is no sign of a new certificate. */
function wasInterrupted(cert: CertificateResource): boolean {
  return unreached(cert).some(({ resource }) => resource.before ?? !resource.recorded)
}

/** A hold covers every instance of a block, so a chosen sibling of a held certificate has to be replaced by name. */
function issuingOptions(
  session: Session,
  full: Planned,
  chosen: readonly CertificateResource[],
  held: readonly CertificateResource[],
  mode: Batch['mode'],
): PlanOptions {
  const unforceable = session.reachOf(blocksOf(chosen.filter(({ spec }) => !spec.renewal?.replaceable)), full)
  const holdable = held.filter((cert) => !unforceable.has(cert.resource.block) && holdOf(cert))
  const reach = session.reachOf(blocksOf(holdable), full)
  const forced = chosen.filter((cert) => {
    const { spec, resource, stored } = cert
    return (
      spec.renewal?.replaceable &&
      (!isIssuing(cert) ||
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

/** Whether all the new certificates that a resource gets come from these issuers. A leaf below our CA is ours. */
function followsOnly(
  issuers: readonly CertificateResource[],
  { address, block }: Resource,
  planned: Snapshot,
  belowOurs: ReadonlySet<string>,
): boolean {
  const cert = planned.byAddress.get(address)
  if (!cert || (cert.spec.role === 'issuer' && belowOurs.has(block))) return false
  const issuing = addressesOf([cert, ...upstream(cert)].filter(isIssuing))
  return issuing.length > 0 && issuing.every((one) => addressesOf(issuers).includes(one))
}
