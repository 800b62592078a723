import { objectionTo, type Objection } from '../decide/hold-check.js'
import { holdOf, holding, keeps, originsOf } from '../decide/hold.js'
import { NOTHING_OMITTED, everythingBut, isOmitted, omitting, type Omission } from '../decide/targets.js'
import { addressesOf, blocksOf, realChanges } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { canOverride, plan, type OpenRoot, type Planned } from './open-root.js'

export interface WithoutRenewals {
  /** Undefined where no plan has the root without them. */
  planned?: Planned
  omission: Omission
  /** Why the override could not be used. */
  objection?: Objection
  /** The plan that was made under the override. */
  held?: Planned
}

/** Plans the root as if these certificates were not due: under an override, or else with everything but them as targets. */
export async function planWithout(
  root: OpenRoot,
  full: Planned,
  certs: readonly CertificateResource[],
): Promise<WithoutRenewals> {
  if (certs.length === 0) return { planned: full.plan.errored ? undefined : full, omission: NOTHING_OMITTED }
  let objection: Objection | undefined
  let held: Planned | undefined
  if (!certs.every((cert) => holdOf(cert))) objection = { why: 'no argument makes its provider keep it' }
  else if (!blocksOf(certs).every((block) => canOverride(root, block)))
    objection = { why: 'its folder cannot be written' }
  else {
    held = await plan(root, 'with the renewals postponed', holding(certs), full)
    objection = objectionTo(held, full, certs)
    if (!objection) return { planned: held, omission: NOTHING_OMITTED }
  }
  // Nothing can be planned from an issuer that is not in the state.
  const gone = certs.filter(({ resource }) => !(resource.before ?? resource.recorded))
  const omission = omitting(full, originsOf(certs, full), blocksOf(gone))
  const planned = await planAround(root, 'without the renewals', full, omission)
  const isKept =
    planned && addressesOf(certs.filter((cert) => !gone.includes(cert))).every((address) => keeps(planned, address))
  return { planned: isKept ? planned : undefined, omission, objection, held }
}

/** Undefined where the plan fails, or takes along what it should leave alone, as a pending `moved` block makes it. */
export async function planAround(
  root: OpenRoot,
  purpose: string,
  full: Planned,
  omission: Omission,
  options = everythingBut(full, omission),
): Promise<Planned | undefined> {
  const planned = await plan(root, purpose, options, full)
  return planned.plan.errored || realChanges(planned).some((one) => isOmitted(one, omission)) ? undefined : planned
}
