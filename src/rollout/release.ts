import { codeList } from '../base/text.js'
import { plansRenewal } from '../inventory/expiry.js'
import { exists, isIssuing } from '../inventory/changes.js'
import type { CertificateResource } from '../inventory/types.js'
import type { Finding } from '../rules/finding.js'
import { findingOf } from '../rules/judge.js'
import { leftOut as leftOutRule } from '../rules/run/left-out.js'
import { isIgnored } from '../rules/policy.js'
import { STATE_RULES } from '../rules/registry.js'
import type { Assessor } from './assessor.js'
import { Baseline, renewalsIn } from './baseline.js'
import { aroundFailedIssuer } from './failed-issuer.js'
import { addressesOf, certsAt } from './hold.js'
import { hasKnownChange } from './known-changes.js'
import { aroundRenewals, type LeftOut } from './leave-out.js'
import type { Planned, Session } from './session.js'
import { owedTo } from './triggers.js'
import { brokenIssuers, catchingUp } from './wreckage.js'

/** What `apply` would apply. */
export interface Release {
  /** What a plain apply would do. */
  full: Planned
  /** Undefined where all of it is left out. */
  planned?: Planned
  held: CertificateResource[]
  leftOut?: LeftOut
}

/** Plans the root with its renewals held back, or else left out. It applies nothing. */
export async function prepareRelease(plain: Session): Promise<Release> {
  const first = await plain.plan('the release')
  const broken = first.plan.errored ? [] : addressesOf(await brokenIssuers(plain, first))
  // The release will bind what an interrupted run issued, and so owes it the triggers that were lost.
  const undeployed = first.certs.filter(
    (cert) => catchingUp(cert).length > 0 && !broken.includes(cert.resource.address),
  )
  const replaces = first.plan.errored ? [] : owedTo(plain, undeployed, first)
  const session = replaces.length > 0 ? plain.with({ replaces }) : plain
  const full = session === plain ? first : await session.plan('the release, with what a renewal left undone')
  return holdRenewals(session, full, certsAt(broken, full))
}

async function holdRenewals(
  session: Session,
  full: Planned,
  damaged: readonly CertificateResource[],
): Promise<Release> {
  if (full.plan.errored) return { full, held: [], ...(await aroundFailedIssuer(session, full)) }
  // `renew` passes over an ignored certificate, so holding one would let it expire unseen.
  const isWatched = ({ resource }: CertificateResource): boolean =>
    !isIgnored(resource.address, session.assessor.policy)
  const broken = damaged.filter(isWatched)
  const due = renewalsIn(full).filter((cert) => isWatched(cert) && !broken.includes(cert))
  if (due.length + broken.length === 0) return { full, planned: full, held: [] }

  const dependencies = await session.dependencies(full)
  const baseline = await Baseline.of(session, full, dependencies, due)
  const reasons = new Map(broken.map((cert) => [cert, 'an earlier renewal left it half done, which `renew` repairs']))
  const held: CertificateResource[] = []
  for (const cert of due.filter((one) => !cannotWait(one, baseline.held))) {
    const objection = session.assessor.settings.hold ? baseline.objectionTo(cert) : 'the hold is switched off'
    if (objection) reasons.set(cert, objection)
    else held.push(cert)
  }
  if (reasons.size === 0) return { full, planned: held.length > 0 ? baseline.held : full, held }

  return { full, ...(await aroundRenewals(session, full, { reasons, held, baseline, dependencies })) }
}

/** The certificates as the full plan found them. An issuer that cannot be planned is `left-out`, not an error. */
export function stateFindings(assessor: Assessor, { full, leftOut }: Release): Finding[] {
  return assessor.judge(STATE_RULES, full).filter(({ rule }) => rule !== 'plan-errored' || !leftOut)
}

export function leftOutFindings(assessor: Assessor, { leftOut }: Release): Finding[] {
  if (!leftOut) return []
  const own = leftOut.own.length > 0 ? ` So ${codeList(leftOut.own)} cannot be released, and \`apply\` fails.` : ''
  const drafts = leftOut.causes.map(({ cert, why }) => ({
    about: cert ?? '',
    message: `${why}. Left out with it: ${codeList(leftOut.addresses, 10) || 'nothing'}.${own}`,
    fix: 'Run `renew`, or bring the issuer back; the next `apply` then ships the rest. docs/renewal.md says what keeps a hold from working.',
  }))
  return assessor.weigh(drafts.map((draft) => findingOf(leftOutRule, draft)))
}

/** Still issued under the hold, and not merely for being due: it is expired, or the release changes it. */
function cannotWait({ resource }: CertificateResource, planned: Planned): boolean {
  const cert = planned.byAddress.get(resource.address)
  if (!cert || !isIssuing(cert)) return false
  if (!cert.resource.before && exists(cert)) return false
  return cert.expiry.status !== 'due' || !plansRenewal(cert) || hasKnownChange(cert.resource, planned)
}
