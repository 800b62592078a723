import { isDue, isIssuing } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import { objectionsTo, type Objection } from './hold-check.js'
import { blocksOf, holdOf, holding, keeps } from './hold.js'
import type { Planned, Session } from './session.js'
import { triggersOf } from './triggers.js'
import { Witness } from './witness.js'

/** The issuers that a plan renews because they are due. */
export function renewalsIn({ certs }: Snapshot): CertificateResource[] {
  return certs.filter((cert) => isIssuing(cert) && isDue(cert) && !cert.resource.tainted)
}

/** What the root would do if no certificate were due. */
export class Baseline {
  /** The plan under the holds that do not make it fail. */
  held: Planned
  private readonly witnesses: Witness[] = []
  private readonly rejections = new Map<CertificateResource, string>()

  private constructor(
    private readonly session: Session,
    private readonly full: Planned,
    private readonly dependencies: Dependencies,
  ) {
    this.held = full
  }

  static async of(
    session: Session,
    full: Planned,
    dependencies: Dependencies,
    due: readonly CertificateResource[],
  ): Promise<Baseline> {
    const baseline = new Baseline(session, full, dependencies)
    const failed = await baseline.tryHolds(due.filter(holdOf))
    // A provider that learns of a renewal only by refreshing shows the rest of the changes without a refresh.
    if (failed) baseline.witness(await session.plan('without a refresh, to compare', { withoutRefresh: true }, full))
    if (baseline.held === full && !failed) baseline.witness(full)
    return baseline
  }

  /** Returns whether some hold made the plan fail. The others are then tried without it. */
  private async tryHolds(certs: readonly CertificateResource[]): Promise<boolean> {
    if (certs.length === 0) return false
    const { session, full, dependencies } = this
    const held = await session.plan('with the renewals held back', holding(certs), full)
    const objections = objectionsTo({
      full,
      held,
      dependencies,
      reach: session.reachOf(blocksOf(certs), full),
      triggersOf: (block) => triggersOf(session, block),
    })
    for (const cert of certs) {
      // An override reaches every call of a module, so what speaks against one of them speaks against all.
      const reach = session.reachOf(blocksOf([cert]), full)
      const below = dependencies.below(reach)
      const objection = objections.find(({ block }) => !block || reach.has(block) || below.has(block))
      if (objection) this.rejections.set(cert, objection.why)
    }
    if (!held.plan.errored) {
      this.held = held
      this.witness(held, objections)
      return false
    }
    const others = certs.filter((cert) => !this.rejections.has(cert))
    if (others.length < certs.length) await this.tryHolds(others)
    else for (const cert of certs) this.rejections.set(cert, 'the plan fails under it')
    return true
  }

  private witness(planned: Planned, objections: readonly Objection[] = []): void {
    const sideEffects = objections.flatMap(({ block, sideEffect }) => (block && sideEffect ? block : []))
    if (!planned.plan.errored) this.witnesses.push(new Witness(this.session, planned, sideEffects, this.dependencies))
  }

  /** Why the hold is unfit for a certificate, if it is. */
  objectionTo(cert: CertificateResource): string | undefined {
    if (!holdOf(cert)) return 'certgate knows no hold for its type'
    const rejection = this.rejections.get(cert)
    if (rejection) return `the hold was rejected, as ${rejection}`
    return keeps(this.held, cert.resource.address) ? undefined : 'the provider renews it even under the hold'
  }

  /** Whether a resource would change even without the renewals; undefined where no plan can tell. */
  hasOwnChange(resource: Resource): boolean | undefined {
    return this.witnesses.map((witness) => witness.hasOwnChange(resource)).find((answer) => answer !== undefined)
  }

  /** Whether a resource plans just the same without the renewals. */
  plansAlike(resource: Resource): boolean {
    return this.witnesses[0]?.plansAlike(resource) ?? false
  }

  get changedOutputs(): readonly string[] | undefined {
    return this.witnesses.map((witness) => witness.changedOutputs).find(Boolean)
  }
}
