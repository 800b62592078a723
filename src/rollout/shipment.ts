import { CertgateError } from '../base/errors.js'
import { codeList, plural } from '../base/text.js'
import { exists, getsNewCertificate, isIssuing, upstream } from '../inventory/changes.js'
import type { CertificateResource } from '../inventory/types.js'
import { isReplaced } from '../plan/changes.js'
import { CHANGE_RULES } from '../rules/registry.js'
import type { Handshake } from '../rules/rule.js'
import { cameBack, notConverging } from './convergence.js'
import { checkNewCertificates } from './fitness.js'
import { addressesOf, holding, realChanges } from './hold.js'
import { canGoFirst, clearCreateFirst, createFirst, isRemovedByIssuingFirst } from './issuance.js'
import { probe } from './probe.js'
import type { Progress } from './progress.js'
import { prepareRelease, type Release } from './release.js'
import type { Session } from './session.js'
import { withMoves } from './targets.js'
import { triggeredBy } from './triggers.js'

/** The steps of applying a release. Each throws where the run must stop. */
export class Shipment {
  constructor(
    private readonly session: Session,
    private readonly progress: Progress,
    /** Planned anew once something is issued first. */
    public release: Release,
  ) {}

  private get changes(): string[] {
    const { planned } = this.release
    return planned ? realChanges(planned).map(({ address }) => address) : []
  }

  gate(): void {
    const { progress, session } = this
    const { planned, held, leftOut } = this.release
    const { issued } = progress.rollout
    progress.rollout.held = addressesOf(held)
    progress.expect([...this.changes, ...(leftOut?.addresses ?? [])])
    if (!planned) return
    const risks = session.assessor
      .examine(CHANGE_RULES, planned)
      .filter((finding) => issued.length > 0 || !isRemovedByIssuingFirst(finding, planned))
    // Issuing again at once would mean that the first issuance did not take.
    const again = planned.certs
      .filter((cert) => isIssuing(cert) && issued.includes(cert.resource.address))
      .map(({ resource }) => notConverging(resource, planned))
    progress.gate(session.assessor.weigh([...risks, ...again]))
  }

  /** What cannot wait is issued in an apply of its own, so that a failure leaves every consumer as it was. */
  async issueFirst(): Promise<void> {
    const { progress, session } = this
    const { planned: whole, full, held } = this.release
    const issuers = whole?.certs.filter(canGoFirst) ?? []
    if (!whole || issuers.length === 0 || progress.dryRun) return
    const overrides = createFirst(issuers, whole)
    const targets = withMoves(addressesOf(issuers), full)
    const planned = await session.plan('to issue first', holding(held, { overrides, targets }), full)
    if (planned.plan.errored) throw session.planFailure(planned)
    // The consumers are left out of this plan on purpose.
    progress.gate(session.assessor.judge(CHANGE_RULES, planned).filter(({ rule }) => rule !== 'consumer-lags'))
    try {
      await progress.apply('issue first', planned, 'issuance-failed')
    } catch (thrown) {
      if (overrides.length > 0) await clearCreateFirst(session, progress, issuers.filter(exists), full)
      throw thrown
    }
    progress.rollout.issued = addressesOf(issuers)
    checkNewCertificates(issuers, await session.state(full))

    // What went along with the issuers may have had triggers of its own to set off.
    const { applied } = progress.rollout
    const owed = triggeredBy(realChanges(planned), whole).filter((address) => !applied.includes(address))
    this.release = await prepareRelease(session.with({ replaces: owed }))
    if (this.release.full.plan.errored && !this.release.leftOut) throw session.planFailure(this.release.full)
    this.gate()
  }

  async apply(): Promise<void> {
    const { progress } = this
    const { planned, held, leftOut } = this.release
    if (progress.dryRun) {
      progress.rollout.notApplied = leftOut?.addresses ?? []
      progress.say(`Dry run: would apply ${codeList(this.changes, 30) || 'no change'}.`)
    } else if (planned) {
      await progress.apply('the release', planned, 'apply-failed')
      progress.say(`Applied ${plural(progress.rollout.applied.length, 'change')}.`)
    }
    if (held.length === 0) return
    progress.say(
      `The renewal of ${codeList(addressesOf(held))} is held back for \`renew\`. The release runs on the current certificate.`,
    )
  }

  /** Only a release that changes a certificate pays for a second plan. */
  async verify(): Promise<Handshake[]> {
    const { progress, session } = this
    const { planned, full, held, leftOut } = this.release
    if (!planned || progress.dryRun) return []
    const changed = planned.certs.filter(
      (cert) => changesCertificate(cert) || (cert.provider && isReplaced(cert.resource)),
    )
    const waitFor = new Set([...progress.rollout.issued, ...addressesOf([...changed, ...changed.flatMap(upstream)])])
    if (waitFor.size === 0) return []
    // With something left out, a fresh plan cannot be quiet.
    const fresh = leftOut ? undefined : await session.plan('to verify', holding(held), full)
    if (fresh?.plan.errored)
      progress.say(`The release is applied, but could not be verified. ${session.planFailure(fresh).message}`)
    const state = fresh && !fresh.plan.errored ? fresh : await session.state(full)
    progress.see(state, full)
    const back = state.certs.filter((cert) => changesCertificate(cert) && cameBack(cert.resource, [planned]))
    progress.refuse(back.map(({ resource }) => notConverging(resource, state)))
    const { assessor, signal } = session
    return probe(assessor, state, { timeout: assessor.settings.verifyTimeout, waitFor, signal })
  }

  refuseIfPartial(): void {
    const own = this.release.leftOut?.own ?? []
    if (own.length === 0) return
    throw new CertgateError(
      'partial-release',
      `The release is partial: ${codeList(own, 10)} has, or may have, changes of its own, and was left out with the certificate.`,
      'Run `renew`, or bring the issuer back, and then `apply` again. The `left-out` finding says why it could not be held.',
    )
  }
}

/** A file that merely contains a certificate may be rewritten by every release, as with a timestamp in it. */
function changesCertificate(cert: CertificateResource): boolean {
  return getsNewCertificate(cert) || (!cert.spec.optional && isReplaced(cert.resource))
}
