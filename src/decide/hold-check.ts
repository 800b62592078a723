import { code } from '../base/text.js'
import { addressesOf, onlySteers, realChanges } from '../inventory/select.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { actionOf } from '../plan/changes.js'
import { isCoveredBy, volatileIn } from '../plan/compare.js'
import type { Inputs } from '../plan/inputs.js'
import { explainChanges } from './causes.js'
import { holdOf, keeps } from './hold.js'

export interface Objection {
  why: string
  /** Only the override's own update is in the way, so it works once that is applied. */
  passing?: boolean
}

/** No override is trusted. Says why the plan that was made under one must not be applied, if it must not. */
export function objectionTo(
  held: Snapshot,
  full: Snapshot,
  certs: readonly CertificateResource[],
): Objection | undefined {
  const failed = held.plan.checks.find(({ kind, status }) => kind !== 'check' && status === 'fail')
  if (failed) return { why: `a condition of ${code(failed.address)} fails while the certificate is due` }
  if (held.plan.errored) return { why: 'the plan fails without the renewal' }
  const renewed = addressesOf(certs).find((address) => !keeps(held, address))
  if (renewed) return { why: `the provider renews ${code(renewed)} all the same` }
  const why = lateCondition(held, certs) ?? leakedArgument(held, certs)
  if (why) return { why }

  const steered = held.certs.filter(({ resource }) => onlySteers(resource, held) && isOverridden(resource.block, held))
  const volatile = new Set(volatileIn(full.plan, held.plan))
  const changes = explainChanges(held, { renewing: addressesOf(steered), volatile })
  const disturbed = changes.find(({ certificates }) => certificates.length > 0)
  if (disturbed) return { why: `keeping it would also change ${code(disturbed.resource.id)}`, passing: true }
  if (full.plan.errored) return undefined
  // The time, or the answer of a data source, may have changed since the first plan.
  const added = changes.find(
    ({ resource, other }) => other !== 'recurring' && !isCoveredBy(resource, full.plan.byId.get(resource.id)),
  )
  return added && { why: `keeping it would also change ${code(added.resource.id)}` }
}

/** An override covers every call of a module, so it is the values that tell where one is in force. */
function isOverridden(block: string, { byBlock }: Snapshot): boolean {
  return (byBlock.get(block) ?? []).some((cert) =>
    Object.entries(holdOf(cert)?.attributes ?? {}).every(
      ([name, value]) => cert.resource.change?.after?.[name] === value,
    ),
  )
}

function lateCondition({ plan }: Snapshot, certs: readonly CertificateResource[]): string | undefined {
  const late = plan.checks.find(
    ({ kind, address, status }) =>
      kind === 'resource' &&
      status === 'unknown' &&
      addressesOf(certs).includes(address) &&
      ['no-op', 'update'].includes(actionOf(plan.byId.get(address))),
  )
  return late && `a condition of ${code(late.address)} is known only during the apply, and could fail halfway`
}

function leakedArgument(held: Snapshot, certs: readonly CertificateResource[]): string | undefined {
  const { graph, plan } = held
  const users: Inputs[] = [
    ...realChanges(held).flatMap(({ block }) => graph.allInputsOf(block)),
    ...plan.changedOutputs.map((name) => graph.inputsOfOutput(name)),
  ]
  const leaked = users
    .flatMap(({ targets }) => targets)
    .find(({ block, attribute }) =>
      certs.some((cert) => cert.resource.block === block && attribute in (holdOf(cert)?.attributes ?? {})),
    )
  return (
    leaked && `something is computed from ${code(`${leaked.block}.${leaked.attribute}`)}, which postponing it changes`
  )
}
