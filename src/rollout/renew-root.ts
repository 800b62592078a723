import { failureOf, type Failure } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { timestamp } from '../base/time.js'
import type { Requested } from '../config/request.js'
import { downstream, exists } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { OUTCOMES, worst, type Outcome, type RootReport } from '../report/report.js'
import { STATE_RULES } from '../rules/registry.js'
import { cancelled } from '../terraform/process.js'
import { batchesOf, type Batch } from './batches.js'
import { choose } from './choice.js'
import { apartFromFailedIssuers, isIssuersFault } from './failed-issuer.js'
import { addressesOf, blocksOf, certsAt } from './hold.js'
import { probe } from './probe.js'
import { Progress } from './progress.js'
import { planRenewal, type RenewalPlan } from './renewal-plan.js'
import { Renewal } from './renewal.js'
import type { Planned, Session } from './session.js'
import { missingBindings, pinnedBehind } from './shortfalls.js'
import { brokenIssuers, isLostBinding } from './wreckage.js'

interface Terms {
  /** Undefined where no approval is needed. */
  requested?: readonly Requested[]
  /** Issue nothing before this time, unless it is critical. */
  waitUntil?: number
}

export async function renewRoot(session: Session, terms: Terms): Promise<RootReport> {
  return new RootRenewal(session, await session.plan('what is due')).run(terms)
}

/** Takes one root's certificates through their renewals, batch by batch, and settles the outcome. */
class RootRenewal {
  private readonly progress: Progress
  private readonly outcomes: Outcome[] = []
  private readonly deployed = new Set<string>()
  private readonly troubled: CertificateResource[] = []
  private failure?: Failure
  /** Undefined once an apply has made it stale. */
  private full?: Planned

  constructor(
    private readonly session: Session,
    private readonly first: Planned,
  ) {
    this.progress = new Progress(session)
    this.full = first
  }

  async run({ requested, waitUntil = 0 }: Terms): Promise<RootReport> {
    const { session, first, progress } = this
    const broken = await brokenIssuers(session, first)
    const { toIssue, toDeploy, unapproved, beyondReach } = choose(session.assessor, first, requested, broken)
    const resting = toIssue.filter((cert) => waitUntil > first.now && canWait(cert))
    this.note('awaiting-approval', unapproved, 'is due, and no request on the default branch names it.')
    this.note(
      'deferred',
      resting,
      `failed to issue before, so scheduled runs leave it until ${code(timestamp(waitUntil))}. A manual run goes at once.`,
    )
    const ready = toIssue.filter((cert) => !resting.includes(cert))
    if (first.plan.errored && toIssue.length + toDeploy.length === 0)
      this.failure = failureOf(session.planFailure(first))
    const apart = await apartFromFailedIssuers(session, first, ready)
    const rest = ready.filter((cert) => !apart?.free.includes(cert))
    await this.work(session, batchesOf(rest, toDeploy))
    if (apart) {
      this.full = undefined
      await this.work(apart.session, batchesOf(apart.free, []))
    }
    if (this.troubled.length > 0) await progress.explain(this.troubled, first)
    if (this.outcomes.length === 0) this.note('blocked', beyondReach, 'is due, but certgate has no way to renew it.')
    else if (beyondReach.length > 0)
      progress.say(`${codeList(addressesOf(beyondReach))} is due, but certgate has no way to renew it.`)
    return this.conclude()
  }

  private async work(session: Session, queue: Batch[]): Promise<void> {
    for (let batch = queue.shift(); batch && !session.signal.aborted; batch = queue.shift()) {
      try {
        queue.unshift(...(await this.renew(session, batch)))
      } catch (thrown) {
        this.fail(certsAt(batch.addresses, this.first), thrown)
      }
    }
  }

  private note(outcome: Outcome, certs: readonly CertificateResource[], predicate: string): void {
    if (certs.length === 0) return
    this.outcomes.push(outcome)
    this.progress.say(`${codeList(addressesOf(certs))} ${predicate}`)
  }

  /** Returns the batches to try instead, where only some of this one are blocked. */
  private async renew(session: Session, batch: Batch): Promise<Batch[]> {
    const { progress } = this
    const full = (this.full ??= await session.plan('what is still due'))
    const renewal = await planRenewal(session, full, batch)
    const stopped = blockedIn(renewal)
    if (
      stopped.length > 0 &&
      stopped.length < batch.addresses.length &&
      !session.assessor.settings.options['break-glass']
    ) {
      return [batch.addresses.filter((address) => !stopped.includes(address)), stopped].map((addresses) => ({
        ...batch,
        addresses,
      }))
    }
    if (renewal.members.length === 0 && batch.mode === 'deploy') return []
    const changes = renewal.members.map(({ address }) => address)
    if (!progress.dryRun) progress.expect(changes)
    progress.gate(renewal.findings)
    if (progress.dryRun) {
      this.note(
        'deferred',
        renewal.certificates,
        `would be renewed, but this is a dry run. It would change ${codeList(changes, 30)}.`,
      )
      return []
    }
    this.full = undefined
    const { deployed, failure, doubt } = await new Renewal(session, progress, renewal).run()
    for (const address of deployed) this.deployed.add(address)
    if (doubt) this.note('unverified', certsAt(deployed, renewal.planned), `is deployed, but not verified. ${doubt}`)
    if (failure)
      this.fail(
        certsAt(
          batch.addresses.filter((address) => !deployed.includes(address)),
          this.first,
        ),
        failure,
      )
    return []
  }

  private fail(certs: readonly CertificateResource[], thrown: unknown): void {
    const failure = failureOf(thrown)
    const { rollout, latest = this.first } = this.progress
    this.troubled.push(...certs)
    // An issuer that is down fails the plan before it can fail the apply.
    const issuerIsDown = failure.reason === 'plan-failed' && isIssuersFault(this.full ?? this.first)
    const atIssuer = failure.reason === 'issuance-failed' || issuerIsDown
    if (atIssuer || failure.reason === 'bad-certificate') rollout.attemptFailed = true
    if (atIssuer && certs.every(canWait) && !hasLostBinding(certs, latest)) {
      this.note('deferred', certs, `was not renewed; a later run tries again. ${failure.message}`)
      return
    }
    this.outcomes.push(failure.reason === 'blocked' ? 'blocked' : 'failed')
    if (this.failure === undefined || this.failure.reason === 'blocked')
      this.failure = atIssuer ? { ...failure, reason: 'issuance-failed' } : failure
  }

  private async conclude(): Promise<RootReport> {
    const { session, progress, deployed, outcomes } = this
    const { assessor, signal } = session
    const state = progress.latest ?? this.first
    const handshakes = signal.aborted
      ? []
      : await probe(assessor, state, { timeout: assessor.settings.verifyTimeout, waitFor: deployed, signal })
    if (signal.aborted) this.failure ??= failureOf(cancelled())
    // With nothing else done, a binding that is missing beside its siblings must not pass for "nothing due".
    const lost = outcomes.length + deployed.size === 0 ? missingBindings(this.first) : []
    const found = [...assessor.examine(STATE_RULES, state, handshakes), ...pinnedBehind(deployed, state), ...lost]
    const standing = assessor.weigh(found.filter(({ rule }) => rule !== 'plan-errored'))
    const silent = handshakes.filter(({ fault }) => fault && deployed.size > 0).map(({ endpoint }) => endpoint)
    const doubted = [...silent, ...lost.map(({ address }) => address)]
    const behind = standing.filter(
      ({ rule, severity, address }) => severity !== 'notice' && (rule === 'not-deployed' || doubted.includes(address)),
    )
    if (behind.length > 0 && !progress.dryRun) {
      outcomes.push('unverified')
      progress.say(`${codeList(behind.map(({ address }) => address))} is not known to have the current certificate.`)
    }
    if (deployed.size > 0) outcomes.push('renewed')
    const outcome =
      this.failure && this.failure.reason !== 'blocked' ? 'failed' : (worst(OUTCOMES, outcomes) ?? 'nothing-due')
    if (deployed.size > 0 && behind.length === 0) progress.say(`Renewed and deployed ${codeList([...deployed], 10)}.`)
    if (outcome === 'nothing-due') progress.say('Nothing is due.')
    // Warnings about how to get there are spent once the certificate is in place.
    const risks = progress.findings.filter(
      ({ severity, rule, waiver }) =>
        outcome !== 'renewed' || severity === 'block' || waiver !== undefined || rule === 'names-dropped',
    )
    return assessor.report(state, [...risks, ...standing], {
      failure: this.failure,
      rollout: { ...progress.rollout, outcome },
    })
  }
}

/** Whether its consumers have a certificate with time to spare. The issuer itself may have lost its copy. */
function canWait(cert: CertificateResource): boolean {
  const consumers = downstream(cert)
  const copies = [cert, ...consumers].filter(({ expiry }) => expiry.notAfter !== undefined)
  return copies.length > 0 && !copies.some(({ expiry }) => expiry.critical) && !consumers.some(isLostBinding)
}

function hasLostBinding(certificates: readonly CertificateResource[], { byAddress }: Snapshot): boolean {
  return certificates
    .flatMap(downstream)
    .some((consumer) => exists(consumer) && !byAddress.has(consumer.resource.address))
}

/** The certificates of a batch that a blocking finding stands in the way of. */
function blockedIn({ findings, certificates, members, dependencies }: RenewalPlan): string[] {
  const blocking = findings.filter(({ severity }) => severity === 'block').map(({ address }) => address)
  const chainOf = (cert: CertificateResource): string[] => addressesOf([cert, ...downstream(cert)])
  const inSomeChain = new Set(certificates.flatMap(chainOf))
  const isStopped = (cert: CertificateResource): boolean => {
    const below = dependencies.below(blocksOf([cert]))
    const changed = [...blocksOf([cert]), ...members.map(({ block }) => block).filter((block) => below.has(block))]
    const scope = new Set([...changed, ...dependencies.above(changed)])
    // A chain knows instances apart; dependencies know only blocks.
    return blocking.some((address) =>
      inSomeChain.has(address) ? chainOf(cert).includes(address) : scope.has(blockOf(address)),
    )
  }
  return addressesOf(certificates.filter(isStopped))
}
