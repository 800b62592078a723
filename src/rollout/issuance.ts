import { codeList } from '../base/text.js'
import { isIssuing, revokesOnDestroy, upstream } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { isDestroyed, isReplaced } from '../plan/changes.js'
import { isUtility } from '../providers/registry.js'
import type { Finding } from '../rules/finding.js'
import type { Override } from '../source/overrides.js'
import { addressesOf, blocksOf } from './hold.js'
import type { Progress } from './progress.js'
import type { Planned, Session } from './session.js'
import { withMoves } from './targets.js'

/** Whether the plan lets its new certificate be made in an apply of its own, while the old one is still served. */
export function canGoFirst(cert: CertificateResource): boolean {
  const { resource, spec } = cert
  if (!isIssuing(cert) || spec.provisioning) return false
  return !isDestroyed(resource) || (!revokesOnDestroy(cert) && !spec.ids)
}

/** Leaves aside the one risk that issuing first removes. */
export function isRemovedByIssuingFirst({ rule, address }: Finding, { byAddress }: Snapshot): boolean {
  const cert = rule === 'unbind-before-issue' ? byAddress.get(address) : undefined
  const issuers = cert ? upstream(cert).filter(isIssuing) : []
  return issuers.length > 0 && issuers.every(canGoFirst)
}

/** With these, a failed issuance leaves the old certificate in the state. */
export function createFirst(issuers: readonly CertificateResource[], { plan, dependencies }: Snapshot): Override[] {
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
  issuers: readonly CertificateResource[],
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
