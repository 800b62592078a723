import { unique } from '../base/collections.js'
import { CertgateError } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { isIssuing } from '../inventory/changes.js'
import type { CertificateResource } from '../inventory/types.js'
import { actionOf, isChanging } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import type { PlanOptions } from '../terraform/terraform.js'
import type { Baseline } from './baseline.js'
import { membersOfDeployment } from './deployment.js'
import { addressesOf, blocksOf, holding, realChanges } from './hold.js'
import { mayHaveOwnChange, possiblyOwnOutputs } from './known-changes.js'
import type { Planned, Session } from './session.js'
import { withMoves } from './targets.js'
import { isLostBinding, unreached } from './wreckage.js'

export interface LeftOut {
  causes: { cert?: CertificateResource; why: string }[]
  addresses: string[]
  /** Those that have, or may have, changes of the release's own. */
  own: string[]
}

interface Omission {
  blocks: readonly string[]
  /** Those, and all that depends on them. */
  omitted: ReadonlySet<string>
}

/** What keeps some blocks out of a plan. Undefined where nothing else is in it. */
export async function narrowingAround(
  session: Session,
  full: Planned,
  { blocks, omitted }: Omission,
  unchangedToo: boolean,
): Promise<PlanOptions | undefined> {
  const instances = full.plan.resources.filter(({ block }) => blocks.includes(block))
  if (instances.length > 0 && (await session.terraform.canExclude())) {
    const everyKey = instances.map(({ address }) => address.replace(/\[(?:"(?:[^"\\]|\\.)*"|\d+)\]$/, ''))
    return { excludes: unique([...everyKey, ...blocks]) }
  }
  const targets = full.plan.resources
    .filter(({ block, change, mode }) => change && mode === 'managed' && !omitted.has(block))
    .filter((one) => unchangedToo || isChanging(one) || one.change?.importing === true || one.change?.movedFrom)
    .map(({ address }) => address)
  return targets.length > 0 ? { targets: withMoves(targets, full) } : undefined
}

/** Undefined where nothing else is to be done. */
export async function planWithout(
  session: Session,
  full: Planned,
  omission: Omission,
  held: readonly CertificateResource[] = [],
): Promise<Planned | undefined> {
  // An output is updated only if all that it is made of is targeted.
  const narrowing = await narrowingAround(session, full, omission, full.plan.changedOutputs.length > 0)
  const planned = narrowing && (await session.plan('the release, without the renewals', holding(held, narrowing), full))
  if (planned?.plan.errored) throw session.planFailure(planned)
  return planned
}

interface Unholdable {
  /** Why each has to be left out. */
  reasons: ReadonlyMap<CertificateResource, string>
  held: readonly CertificateResource[]
  baseline: Baseline
  dependencies: Dependencies
}

/** Plans everything but some certificates and what depends on them, and works out what the release loses by that. */
export async function aroundRenewals(
  session: Session,
  full: Planned,
  { reasons, held, baseline, dependencies }: Unholdable,
): Promise<{ planned?: Planned; held: CertificateResource[]; leftOut: LeftOut }> {
  const left = [...reasons.keys()]
  const blocks = blocksOf(left)
  const omitted = new Set([...blocks, ...dependencies.below(blocks)])
  const stillHeld = held.filter(({ resource }) => !omitted.has(resource.block))
  const planned = await planWithout(session, full, { blocks, omitted }, stillHeld)
  const issuing = addressesOf(planned?.certs.filter(isIssuing) ?? [])
  const slipped = addressesOf([...left, ...held]).filter((address) => issuing.includes(address))
  if (slipped.length > 0) {
    throw new CertgateError(
      'plan-failed',
      `${codeList(slipped)} cannot be parted from the release.`,
      'Run `renew`, then `apply` again.',
    )
  }
  const changes = realChanges(full).filter(({ block }) => omitted.has(block))
  const catchUp = membersOfDeployment(
    left.filter((cert) => unreached(cert).length > 0),
    full,
    dependencies,
  )
  const isOwn = (resource: Resource): boolean => {
    const cert = full.byAddress.get(resource.id)
    if (resource.deposed) return false
    if (cert && actionOf(resource) === 'create' && (left.includes(cert) || isLostBinding(cert))) return false
    if (catchUp.members.includes(resource)) return catchUp.mixed.includes(resource)
    return baseline.hasOwnChange(resource) ?? mayHaveOwnChange(resource, omitted, full)
  }
  const outputs = (baseline.changedOutputs ?? possiblyOwnOutputs(omitted, full)).filter(
    (name) => !planned?.plan.changedOutputs.includes(name),
  )
  const leftOut = {
    causes: [...reasons].map(([cert, why]) => ({
      cert,
      why: `${code(cert.resource.address)} was left out: ${why}`,
    })),
    addresses: unique(changes.map(({ address }) => address)),
    own: [...changes.filter(isOwn).map(({ address }) => address), ...outputs.map((name) => `output.${name}`)],
  }
  return { planned, held: stillHeld, leftOut }
}
