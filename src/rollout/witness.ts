import { downstream, exists, isIssuing } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { actionOf, differences, isChanging } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import { blocksOf, onlySteers, realChanges } from './hold.js'
import { hasKnownChange, unknownArguments } from './known-changes.js'
import type { Session } from './session.js'
import { triggersOf } from './triggers.js'

/** A plan that lacks some renewals, and so shows which changes are not theirs. It need not be fit to apply. */
export class Witness {
  /** Below a change that the hold itself causes. */
  private readonly disturbed: Set<string>
  /** Below a renewal that this plan still has. */
  private readonly renewing: Set<string>
  /** Below a certificate that was issued and never deployed. */
  private readonly undeployed: Set<string>

  constructor(
    private readonly session: Session,
    private readonly planned: Snapshot,
    sideEffects: readonly string[],
    private readonly dependencies: Dependencies,
  ) {
    const withDependants = (blocks: readonly string[]): Set<string> =>
      new Set([...blocks, ...dependencies.below(blocks)])
    const { certs } = planned
    this.disturbed = withDependants(sideEffects)
    this.renewing = withDependants(blocksOf(certs.filter((cert) => isIssuing(cert) && !isNew(cert))))
    this.undeployed = withDependants(blocksOf(certs.filter(({ consumers }) => consumers.some(({ stale }) => stale))))
  }

  /** Undefined where this plan cannot tell. */
  hasOwnChange({ id, block }: Resource): boolean | undefined {
    const resource = this.planned.plan.byId.get(id)
    if (!resource || !isChanging(resource) || onlySteers(resource, this.planned)) return false
    if (this.undeployed.has(block)) return undefined
    if (hasKnownChange(resource, this.planned)) return true
    if (this.renewing.has(block)) return undefined
    return !this.disturbed.has(block) || this.followsTheRelease(resource)
  }

  /** Whether it also waits for, or is set off by, a change that the hold does not cause. */
  private followsTheRelease(resource: Resource): boolean {
    const changing = realChanges(this.planned)
      .map(({ block }) => block)
      .filter((block) => !this.disturbed.has(block))
    if (triggersOf(this.session, resource.block)?.some(({ block }) => changing.includes(block))) return true
    return unknownArguments(resource, this.planned).length > 0 && this.dependencies.below(changing).has(resource.block)
  }

  plansAlike(resource: Resource): boolean {
    const other = this.renewing.has(resource.block) ? undefined : this.planned.plan.byId.get(resource.id)
    return other !== undefined && signatureOf(other) === signatureOf(resource)
  }

  get changedOutputs(): readonly string[] | undefined {
    return this.renewing.size + this.disturbed.size === 0 ? this.planned.plan.changedOutputs : undefined
  }
}

/** New with all its consumers, and so plainly the release's. */
function isNew(cert: CertificateResource): boolean {
  return ![cert, ...downstream(cert)].some(exists)
}

function signatureOf(resource: Resource): string {
  return [
    actionOf(resource),
    ...differences(resource)
      .map(({ path, unknown }) => `${path}${unknown ? '?' : ''}`)
      .sort(),
  ].join(' ')
}
