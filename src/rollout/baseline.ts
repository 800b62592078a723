import { downstream, exists, isDue, isIssuing } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { actionOf, attributeOf, differences, isChanging, type Difference } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import { overlaps } from '../plan/values.js'
import { objectionsTo, type Objection } from './hold-check.js'
import { blocksOf, holdOf, holding, keeps, onlySteers, realDifferences } from './hold.js'
import type { Planned, Session } from './session.js'

/** The issuers that a plan renews because they are due. */
export function renewalsIn({ holders }: Inventory): Holder[] {
  return holders.filter((holder) => isIssuing(holder) && isDue(holder) && !holder.resource.tainted)
}

/** What the root would do if no certificate were due. */
export class Baseline {
  private readonly disturbed: Set<string>
  private readonly unheld: Set<string>
  private readonly undeployed: Set<string>

  private constructor(
    /** The plan under the hold, which may be fit to apply. */
    readonly held: Planned,
    /** A plan to compare with, even if the hold is unfit. */
    private readonly witness: Planned | undefined,
    private readonly objections: readonly Objection[],
    private readonly dependencies: Dependencies,
  ) {
    const withDependants = (blocks: string[]): Set<string> => new Set([...blocks, ...dependencies.below(blocks)])
    this.disturbed = withDependants(
      witness === held ? objections.flatMap(({ block, sideEffect }) => (block && sideEffect ? block : [])) : [],
    )
    this.undeployed = withDependants(
      blocksOf(held.holders.filter(({ consumers }) => consumers.some(({ stale }) => stale))),
    )
    this.unheld = withDependants(
      blocksOf(witness?.holders.filter((holder) => isIssuing(holder) && !isNew(holder)) ?? []),
    )
  }

  static async of(session: Session, full: Planned, dependencies: Dependencies): Promise<Baseline> {
    const holdable = renewalsIn(full).filter(holdOf)
    if (holdable.length === 0) return new Baseline(full, full.plan.errored ? undefined : full, [], dependencies)
    const held = await session.plan('with the renewals held back', holding(holdable), full)
    const objections = objectionsTo({
      full,
      held,
      dependencies,
      reach: session.reachOf(blocksOf(holdable), full),
      triggersOf: (block) => session.assessor.sources.lifecycleList(block, 'replace_triggered_by'),
    })
    // A provider that learns of a renewal only by refreshing shows the rest of the changes without a refresh.
    const witness = held.plan.errored
      ? await session.plan('without a refresh, to compare', { withoutRefresh: true }, full)
      : held
    return new Baseline(held, witness.plan.errored ? undefined : witness, objections, dependencies)
  }

  /** Why the hold is unfit for a certificate, if it is. */
  objectionTo(holder: Holder): string | undefined {
    const { block, address } = holder.resource
    if (!holdOf(holder)) return 'certgate knows no hold for its type'
    const below = this.dependencies.below([block])
    const objection = this.objections.find(
      (one) => this.held.plan.errored || !one.block || one.block === block || below.has(one.block),
    )
    if (objection) return `the hold was rejected, as ${objection.why}`
    return keeps(this.held, address) ? undefined : 'the provider renews it even under the hold'
  }

  /** Whether a resource would change even without the renewals; undefined where no plan can tell. */
  hasOwnChange({ id, block }: Resource): boolean | undefined {
    const resource = this.witness?.plan.byId.get(id)
    if (!this.witness) return undefined
    if (!resource || !isChanging(resource) || onlySteers(resource, this.witness)) return false
    // It may only be catching up with a certificate that was issued and never deployed.
    if (this.undeployed.has(block)) return undefined
    if (hasKnownChange(resource, this.witness)) return true
    if (this.unheld.has(block)) return undefined
    return !this.disturbed.has(block)
  }

  /** Whether a resource plans just the same without the renewals. */
  plansAlike(resource: Resource): boolean {
    const other = this.unheld.has(resource.block) ? undefined : this.witness?.plan.byId.get(resource.id)
    return other !== undefined && signatureOf(other) === signatureOf(resource)
  }

  get changedOutputs(): readonly string[] | undefined {
    return this.witness && this.unheld.size + this.disturbed.size === 0 ? this.witness.plan.changedOutputs : undefined
  }
}

/** New with all its consumers, and so plainly the release's. */
function isNew(holder: Holder): boolean {
  return ![holder, ...downstream(holder)].some(exists)
}

/** A change that is known now cannot come from a certificate that does not exist yet. */
export function hasKnownChange(resource: Resource, inventory: Inventory): boolean {
  return (
    ['create', 'delete', 'forget', 'unknown'].includes(actionOf(resource)) ||
    knownChanges(resource, inventory).length > 0
  )
}

export function knownChanges(resource: Resource, inventory: Inventory): Difference[] {
  const known = realDifferences(resource, inventory).filter(({ unknown }) => !unknown)
  if (actionOf(resource) === 'update') return known
  // A replacement also resets what the provider filled in or trimmed, and that is no change of the user's.
  return known.filter(({ path, before, after }) => {
    if (typeof before === 'string' && typeof after === 'string' && before.trim() === after.trim()) return false
    const forces = resource.change?.forcedBy.some((forced) => overlaps(forced, path)) ?? false
    return forces || inventory.configuration.isSet(resource.block, attributeOf(path))
  })
}

function signatureOf(resource: Resource): string {
  return [
    actionOf(resource),
    ...differences(resource)
      .map(({ path, unknown }) => `${path}${unknown ? '?' : ''}`)
      .sort(),
  ].join(' ')
}
