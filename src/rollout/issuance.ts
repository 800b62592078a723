import { CertgateError } from '../base/errors.js'
import { code, codeList } from '../base/text.js'
import { payloadsAt } from '../inventory/contents.js'
import { plannedNames } from '../inventory/names.js'
import { downstream, exists, isDue, isIssuing, revokesOnDestroy, upstream } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { instanceKeys } from '../plan/address.js'
import { isDestroyed, isReplaced } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { isUtility } from '../providers/registry.js'
import type { Finding } from '../rules/finding.js'
import type { Override } from '../terraform/overrides.js'
import { covers, matchesKey } from '../x509/certificate.js'
import { addressesOf, blocksOf } from './hold.js'
import type { Progress } from './progress.js'
import type { Planned, Session } from './session.js'
import { withMoves } from './targets.js'

/** Whether the plan lets its new certificate be made in an apply of its own, while the old one is still served. */
export function canGoFirst(holder: Holder): boolean {
  const { resource, spec } = holder
  if (!isIssuing(holder) || spec.provisioning) return false
  return !isDestroyed(resource) || (!revokesOnDestroy(holder) && !spec.ids)
}

/** Leaves aside the one risk that issuing first removes. */
export function isRemovedByIssuingFirst({ rule, address }: Finding, { byAddress }: Inventory): boolean {
  const holder = rule === 'unbind-before-issue' ? byAddress.get(address) : undefined
  const issuers = holder ? upstream(holder).filter(isIssuing) : []
  return issuers.length > 0 && issuers.every(canGoFirst)
}

/**
 * What the plan replaces by `replace_triggered_by` below some applied changes. A trigger fires only within one plan,
 * so once those are applied apart, these have to be replaced by name.
 */
export function triggeredBy(
  applied: readonly Resource[],
  planned: Inventory,
  failed: readonly Resource[] = [],
): string[] {
  const below = (resources: readonly Resource[]): Set<string> =>
    planned.dependencies.below(resources.map(({ block }) => block))
  const [belowApplied, belowFailed] = [below(applied), below(failed)]
  const keys = new Set(applied.map(({ address }) => instanceKeys(address).join()))
  return planned.plan.resources
    .filter(({ block, change }) => change?.reason === 'replace_by_triggers' && belowApplied.has(block))
    .filter(({ block, address }) => !belowFailed.has(block) || keys.has(instanceKeys(address).join()))
    .map(({ address }) => address)
}

/** With these, a failed issuance leaves the old certificate in the state. */
export function createFirst(issuers: readonly Holder[], { plan, dependencies }: Inventory): Override[] {
  const fit = issuers.filter(({ spec, stored, resource }) => {
    if (!resource.before || !spec.renewal?.createFirst?.(stored)) return false
    // The setting spreads to everything above it, where a fixed name could collide.
    const above = dependencies.above([resource.block])
    return !plan.resources.some(
      (other) =>
        above.has(other.block) &&
        isReplaced(other) &&
        !isUtility(other.type) &&
        !issuers.some((one) => one.resource === other),
    )
  })
  return blocksOf(fit).map((block) => ({ block, createFirst: true }))
}

/** The override leaves `create_before_destroy` in the state, where a later rename would end in a cycle. */
export async function clearCreateFirst(
  session: Session,
  progress: Progress,
  issuers: readonly Holder[],
  full: Planned,
): Promise<void> {
  const marked = issuers.filter(({ spec, stored }) => !spec.renewal?.vanishesWhenDue?.(stored))
  if (marked.length === 0 || session.signal.aborted) return
  const planned = await session.plan(
    'to tidy the state',
    { refreshOnly: true, targets: withMoves(addressesOf(marked), full) },
    full,
  )
  const applied = planned.plan.errored ? undefined : await session.terraform.apply('to tidy the state', planned.file)
  if (!applied?.ok)
    progress.say(
      `The state still marks ${codeList(addressesOf(marked))} as \`create_before_destroy\`; the next apply clears that.`,
    )
}

export function wasReissued({ resource, certificate, standing }: Holder, state: Inventory): boolean {
  const after = state.byAddress.get(resource.address)
  if (!after?.resource.before || after.resource.tainted) return false
  return after.certificate ? after.certificate !== certificate : after.standing.notAfter !== standing.notAfter
}

/** Throws unless each issuer now has a certificate that is fit to bind. */
export function checkNewCertificates(issuers: readonly Holder[], planned: Inventory, state: Inventory): void {
  for (const before of issuers) {
    const fault = faultOfNew(before, planned, state)
    if (!fault) continue
    throw new CertgateError(
      'bad-certificate',
      `The apply of ${code(before.resource.address)} succeeded, but ${fault}. No consumer was touched.`,
      'Look at the issuer: its role, its limits and its CA. Then renew again, naming this address in `certificates`.',
    )
  }
}

function faultOfNew(before: Holder, planned: Inventory, state: Inventory): string | undefined {
  const after = state.byAddress.get(before.resource.address)
  // A service that renews in the background has nothing to show yet.
  if (!before.spec.certificate) return undefined
  if (!after?.certificate) return 'it holds no readable certificate'
  if (!wasReissued(before, state)) return 'it still holds the same certificate'
  const { certificate, resource, spec } = after
  if (certificate.notAfter <= state.now) return 'the new certificate has already expired'
  const served = [before, ...downstream(before)].find((holder) => exists(holder) && holder.certificate)
  if (served?.certificate && isDue(served) && certificate.notAfter <= served.certificate.notAfter)
    return 'the new certificate ends no later than the old one'
  const missing = (plannedNames(before, planned) ?? []).filter(
    (name) => /^[\w*.-]+\.[a-z]+$/i.test(name) && !covers(certificate.names, name),
  )
  if (missing.length > 0) return `the new certificate does not cover ${codeList(missing)}`
  const keys = payloadsAt(resource.before, spec.key, spec).flatMap((payload) =>
    payload.keys.flatMap((key) => key.open() ?? []),
  )
  return keys.length > 0 && !keys.some((key) => matchesKey(certificate, key))
    ? 'the new certificate does not match its key'
    : undefined
}
