import { unique } from '../base/collections.js'
import { CertgateError, type FailureReason } from '../base/errors.js'
import { code, codeList, plural, shellWord } from '../base/text.js'
import { timeLeft } from '../base/time.js'
import { namesOf } from '../inventory/names.js'
import { downstream, exists, serves } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { actionOf } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import type { Rollout } from '../report/report.js'
import type { Finding } from '../rules/finding.js'
import { realChanges } from './hold.js'
import type { Planned, Session } from './session.js'

/** The record of one `apply` or `renew`: what passed the gate, and what was and was not applied. */
export class Progress {
  findings: Finding[] = []
  readonly rollout: Rollout = { headline: [], applied: [], notApplied: [], held: [], issued: [] }
  /** The root as last seen. */
  latest?: Snapshot
  /** Whether the state was written since `latest` was taken. */
  private moved = false

  constructor(private readonly session: Session) {}

  get dryRun(): boolean {
    return this.session.assessor.settings.options['dry-run']
  }

  /** Takes note of how the root is now. What a plan under a hold would change says nothing true, and is dropped. */
  see({ plan }: Snapshot, intent: Snapshot): void {
    const resources = plan.resources
      .filter(({ before, recorded }) => before ?? recorded)
      .map((resource) => ({ ...resource, change: undefined }))
    const byId = new Map(resources.map((resource) => [resource.id, resource]))
    this.latest = this.session.assessor.snapshot(
      { ...plan, kind: 'state', partial: false, configuration: undefined, resources, byId },
      intent,
    )
    this.moved = false
  }

  say(sentence: string): void {
    if (!this.rollout.headline.includes(sentence)) this.rollout.headline.push(sentence)
  }

  expect(addresses: readonly string[]): void {
    this.rollout.notApplied = unique([...this.rollout.notApplied, ...addresses]).filter(
      (address) => !this.rollout.applied.includes(address),
    )
  }

  /** Records the findings, and throws if one blocks and no glass is broken. */
  gate(findings: readonly Finding[]): void {
    // A later plan of the same change says the same thing better.
    const isRestated = (old: Finding): boolean =>
      findings.some(({ rule, address }) => rule === old.rule && address === old.address)
    this.findings = [...this.findings.filter((old) => !isRestated(old)), ...findings]
    const blocking = findings.filter(({ severity }) => severity === 'block')
    if (blocking.length === 0) return
    this.rollout.breakGlass = this.session.assessor.settings.options['break-glass']
    if (this.rollout.breakGlass) return
    throw new CertgateError(
      'blocked',
      `Stopped by ${plural(blocking.length, 'blocking finding')}: ${codeList(blocking.map(({ rule }) => rule))}.`,
      'Mend each as it says, waive it in certgate.yml, or in an emergency give a reason as `break-glass`.',
    )
  }

  /** Records changes that came back after being applied, and throws unless they are waived. */
  refuse(notConverging: readonly Finding[]): void {
    const findings = this.session.assessor.weigh(notConverging)
    this.findings.push(...findings)
    const stuck = findings.filter(({ severity }) => severity === 'block').map(({ address }) => address)
    if (stuck.length > 0)
      throw new CertgateError(
        'not-converging',
        `A fresh plan still changes ${codeList(stuck)}.`,
        'See the `not-converging` finding.',
      )
  }

  /** Applies the very file that was judged. */
  async apply(purpose: string, planned: Planned, reason: FailureReason): Promise<void> {
    const resources = realChanges(planned)
    const changes = resources.map(({ address }) => address)
    this.moved = true
    const { ok, errors, log } = await this.session.terraform.apply(purpose, planned.file)
    const finished = (resource: Resource): boolean =>
      (actionOf(resource) === 'delete' ? log.destroyed : log.written).has(resource.address) &&
      !log.failed.has(resource.address)
    const done = resources.filter((resource) => ok || finished(resource)).map(({ address }) => address)
    this.rollout.applied = unique([...this.rollout.applied.filter((address) => !changes.includes(address)), ...done])
    this.expect(changes)
    if (!ok) throw this.session.terraform.failure(reason, `The apply (${purpose})`, errors)
  }

  /** After a failure: says first whether each certificate is still served, and how to go on. */
  async explain(certificates: readonly CertificateResource[], intent: Snapshot): Promise<void> {
    const known =
      this.moved && !this.session.signal.aborted ? await this.session.state(intent).catch(() => undefined) : undefined
    if (known) this.see(known, intent)
    const lines = certificates
      .filter(exists)
      .slice(0, 10)
      .map((cert) =>
        servingLine(cert, this.moved ? undefined : (this.latest ?? intent), this.notAppliedBelow(cert, intent)),
      )
    this.rollout.headline = unique([...lines, ...this.rollout.headline])
    this.rollout.retry = retryCommand(this.session)
  }

  private notAppliedBelow({ resource }: CertificateResource, { dependencies }: Snapshot): string[] {
    const below = dependencies.below([resource.block])
    return this.rollout.notApplied.filter((address) => below.has(blockOf(address)))
  }
}

function servingLine(before: CertificateResource, state: Snapshot | undefined, notApplied: readonly string[]): string {
  const { certificate, expiry, resource } = before
  const names = codeList(namesOf(before), 2) || code(resource.address)
  const left = expiry.notAfter ? ` (${timeLeft(expiry.notAfter, Date.now())})` : ''
  if (!state)
    return `The state could not be read again, so it is not known whether the old certificate for ${names}${left} is still served.`
  const bindings = [before, ...downstream(before)].filter((cert) => serves(cert) && exists(cert))
  const now = (cert: CertificateResource): CertificateResource | undefined => state.byAddress.get(cert.resource.address)
  const lost = bindings.filter((cert) => !now(cert)?.resource.before)
  if (lost.length > 0)
    return `The certificate for ${names} is NOT being served: ${codeList(lost.map((cert) => cert.resource.address))} is gone.`
  const unchanged = (cert: CertificateResource): boolean =>
    now(cert)?.certificate === cert.certificate &&
    JSON.stringify(now(cert)?.before.pointers) === JSON.stringify(cert.before.pointers)
  if (bindings.length === 0) {
    return now(before)?.certificate === certificate
      ? `The old certificate for ${names}${left} is still in place.`
      : `The old certificate for ${names}${left} is no longer in the state.`
  }
  if (bindings.every(unchanged)) return `The old certificate for ${names}${left} is still served.`
  const kept = bindings.filter(unchanged).map((cert) => cert.resource.address)
  if (kept.length > 0) return `The old certificate for ${names}${left} is still served by ${codeList(kept)}.`
  return notApplied.length > 0
    ? `The old certificate for ${names}${left} may still be served: its bindings have the new one, but ${codeList(notApplied)} was not applied.`
    : `Every binding for ${names} has moved off the old certificate${left}.`
}

/** Backend settings are left out, as they may be secret. */
function retryCommand({ assessor: { root, settings } }: Session): string {
  const { command, certificates } = settings.options
  const flags = [
    ...(root.path === '.' ? [] : [['working-directory', root.path]]),
    ...(root.workspace ? [['workspace', root.workspace]] : []),
    ...(root.tool?.endsWith('tofu') ? [['tool', 'tofu']] : []),
    ...root.varFiles.map((file) => ['var-file', file]),
    ...certificates.map((address) => ['certificates', address]),
  ]
  return ['certgate', command, ...flags.map(([name = '', value = '']) => `--${name} ${shellWord(value)}`)].join(' ')
}
