import { CertgateError } from '../base/errors.js'
import { codeList } from '../base/text.js'
import { downstream, isDue, isIssuing } from '../inventory/changes.js'
import type { CertificateResource } from '../inventory/types.js'
import type { Resource } from '../plan/types.js'
import { CHANGE_RULES } from '../rules/registry.js'
import type { PlanOptions } from '../terraform/terraform.js'
import { cameBack, notConverging } from './convergence.js'
import { checkNewCertificates, wasReissued } from './fitness.js'
import { addressesOf, blocksOf, holdOf, certsAt, holding, realChanges } from './hold.js'
import { clearCreateFirst, createFirst } from './issuance.js'
import type { Progress } from './progress.js'
import type { RenewalPlan } from './renewal-plan.js'
import type { Planned, Session } from './session.js'
import { withMoves } from './targets.js'
import { tie } from './ties.js'
import { triggeredBy } from './triggers.js'

const MOST_ROUNDS = 3

export interface RenewalResult {
  /** The addresses whose new certificate is in place, as far as a plan can tell. */
  deployed: string[]
  /** Why some were not issued. */
  failure?: CertgateError
  /** Why the last plan proves nothing. */
  doubt?: string
}

/** Carries out a renewal that has passed the gate: issue, check, bind, verify. */
export class Renewal {
  private readonly applied: Planned[] = []
  private held: CertificateResource[]

  constructor(
    private readonly session: Session,
    private readonly progress: Progress,
    private readonly renewal: RenewalPlan,
  ) {
    this.held = renewal.held
  }

  async run(): Promise<RenewalResult> {
    const { session, progress } = this
    const { mode, members, planned, certificates, full } = this.renewal
    if (mode === 'deploy') {
      await this.bind(members, this.renewal.options.replaces)
      return { deployed: addressesOf(certificates), doubt: await this.verify(certificates) }
    }
    const issuers = planned.certs.filter((cert) => isIssuing(cert) && members.includes(cert.resource))
    const overrides = createFirst(issuers, planned)
    const failure = await this.issue(issuers, overrides)
    const issued = await this.checkIssued(issuers, failure)
    const failed = issuers.filter((cert) => !issued.includes(cert))
    const bound = mode === 'staged' && (await this.bindIssued(issued, failed))
    // A bind has refreshed its issuers without the override already.
    const marked = (bound ? failed : issuers).filter(({ resource }) =>
      overrides.some(({ block }) => block === resource.block),
    )
    await clearCreateFirst(session, progress, marked, full)
    return { deployed: addressesOf(issued), failure, doubt: issued.length > 0 ? await this.verify(issued) : undefined }
  }

  /** The issuers that now have a certificate that is fit to bind. Some may, even if the apply failed. */
  private async checkIssued(
    issuers: readonly CertificateResource[],
    failure: CertgateError | undefined,
  ): Promise<CertificateResource[]> {
    const { mode, full } = this.renewal
    const state = await this.session.state(full)
    this.progress.see(state, full)
    const issued = issuers.filter((cert) => !failure || wasReissued(cert, state))
    this.progress.rollout.issued.push(...addressesOf(issued))
    if (failure && mode === 'together' && issued.length > 0) {
      throw new CertgateError('bind-failed', failure.message, failure.remedy)
    }
    checkNewCertificates(issued, state)
    // One that failed is still due, and so is one whose window is its whole life.
    const stillDue = certsAt(addressesOf(issuers), state).filter((cert) => isDue(cert) && holdOf(cert))
    this.held = [...this.held, ...stillDue]
    return issued
  }

  /** Returns whether there was anything to bind. */
  private async bindIssued(
    issued: readonly CertificateResource[],
    failed: readonly CertificateResource[],
  ): Promise<boolean> {
    const { members, planned } = this.renewal
    const skipped = new Set(addressesOf([...issued, ...failed, ...failed.flatMap(downstream)]))
    const below = this.renewal.dependencies.below(blocksOf(issued))
    const consumers = members.filter(({ address, block }) => below.has(block) && !skipped.has(address))
    if (consumers.length === 0) return false
    const resources = (certs: readonly CertificateResource[]): Resource[] => certs.map(({ resource }) => resource)
    const triggered = triggeredBy(resources(issued), planned, resources(failed))
    await this.bind(
      consumers,
      triggered.filter((address) => consumers.some((one) => one.address === address)),
    )
    return true
  }

  /** Staged, it applies the issuers alone. Otherwise it is the one apply: create, rebind, destroy. */
  private async issue(
    issuers: readonly CertificateResource[],
    overrides: PlanOptions['overrides'] = [],
  ): Promise<CertgateError | undefined> {
    const { mode, members, options, dependencies } = this.renewal
    const targets = mode === 'staged' ? addressesOf(issuers) : members.map(({ address }) => address)
    // Holds leave a trace in the state, so only those go in that the targets need.
    const above = dependencies.above(blocksOf(issuers))
    const holds = (options.overrides ?? []).filter(({ block }) => mode === 'together' || above.has(block))
    const planned = await this.narrowed('to issue', targets, { ...options, overrides: [...holds, ...overrides] })
    if (planned.plan.errored)
      return this.session.terraform.failure('issuance-failed', 'The plan to issue', planned.errors)
    this.check(planned, addressesOf(issuers))
    try {
      await this.progress.apply(mode === 'staged' ? 'issue' : 'issue, rebind, destroy', planned, 'issuance-failed')
    } catch (thrown) {
      if (thrown instanceof CertgateError && thrown.reason === 'issuance-failed') return thrown
      throw thrown
    }
    if (mode === 'together') this.applied.push(planned)
    return undefined
  }

  private async bind(consumers: readonly Resource[], replaces: readonly string[] = []): Promise<void> {
    const above = this.renewal.dependencies.above(consumers.map(({ block }) => block))
    const held = this.held.filter(
      ({ resource }) => above.has(resource.block) || consumers.some(({ block }) => block === resource.block),
    )
    const planned = await this.narrowed(
      'to bind',
      consumers.map(({ address }) => address),
      holding(held, { replaces }),
    )
    if (planned.plan.errored) throw this.session.terraform.failure('bind-failed', 'The plan to bind', planned.errors)
    this.check(planned, [], new Set(consumers.map(({ id }) => id)))
    await this.progress.apply('bind', planned, 'bind-failed')
    this.applied.push(planned)
  }

  private narrowed(purpose: string, targets: readonly string[], options: PlanOptions): Promise<Planned> {
    const { full } = this.renewal
    return this.session.plan(purpose, { ...options, targets: withMoves(targets, full) }, full)
  }

  /** The gate for the very plan that is applied next. `-target` takes along whatever the targets depend on. */
  private check(planned: Planned, issuing: readonly string[], lagging: ReadonlySet<string> = new Set()): void {
    const { allowed, certificates, members } = this.renewal
    const { assessor } = this.session
    const strays = realChanges(planned).filter((resource) => {
      const cert = planned.byAddress.get(resource.id)
      const isMember = members.some(({ id }) => id === resource.id)
      if (cert && isIssuing(cert) && isMember) return !issuing.includes(resource.address)
      return (
        !allowed.has(resource.id) &&
        !lagging.has(resource.id) &&
        !(resource.deposed && addressesOf(certificates).includes(resource.address))
      )
    })
    const ties = strays.map((resource) =>
      tie(resource, addressesOf(certificates), 'would be changed by the same apply'),
    )
    // The consumers are left out of the issuing plan on purpose.
    const risks = assessor.examine(CHANGE_RULES, planned).filter(({ rule }) => rule !== 'consumer-lags')
    this.progress.gate(assessor.weigh([...ties, ...risks]))
  }

  /** Plans afresh until nothing is left for these certificates. Returns why that could not be shown, if it could not. */
  private async verify(certificates: readonly CertificateResource[]): Promise<string | undefined> {
    const { full, dependencies, pending, unheld } = this.renewal
    const below = dependencies.below(blocksOf(certificates))
    const own = addressesOf(certificates)
    for (let round = 1; ; round++) {
      const fresh = await this.session.plan('to verify', holding(this.held), full)
      if (fresh.plan.errored) return this.session.planFailure(fresh).message
      this.progress.see(fresh, full)
      const left = realChanges(fresh).filter(
        ({ address, block }) =>
          own.includes(address) || (below.has(block) && !pending.has(address) && !unheld.has(block)),
      )
      const stuck = left.filter(
        (resource) => round === MOST_ROUNDS || own.includes(resource.id) || cameBack(resource, this.applied),
      )
      if (stuck.length > 0) {
        this.progress.refuse(stuck.map((resource) => notConverging(resource, fresh)))
        return undefined
      }
      if (left.length === 0) return this.recordOutputs(fresh)
      await this.bind(left)
    }
  }

  /** A targeted apply skips an output that is also made of something outside its targets. */
  private async recordOutputs(fresh: Planned): Promise<string | undefined> {
    const { pendingOutputs, full, pending, unheld } = this.renewal
    const ours = fresh.plan.changedOutputs.filter((name) => !pendingOutputs.includes(name))
    if (ours.length === 0) return undefined
    const behind = `${codeList(ours.map((name) => `output.${name}`))} still has its old value, until the next \`apply\`.`
    if (fresh.certs.some(({ spec, stored }) => spec.renewal?.vanishesWhenDue?.(stored))) return behind
    const planned = await this.session.plan('to record outputs', { refreshOnly: true }, full)
    if (planned.plan.errored) return behind
    // With nothing for a refresh to record, what changes the output is a change that is still pending.
    if (!planned.plan.changedOutputs.some((name) => ours.includes(name)))
      return pending.size + unheld.size > 0 ? undefined : behind
    if (planned.plan.changedOutputs.some((name) => !ours.includes(name))) return behind
    await this.progress.apply('record outputs', planned, 'bind-failed')
    return undefined
  }
}
