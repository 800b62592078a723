import { idsOf } from '../inventory/links.js'
import { isActive } from '../inventory/standing.js'
import { downstream, getsNewCertificate, serves } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { actionOf, isCreated, isDestroyed } from '../plan/changes.js'
import { isMarked } from '../plan/values.js'
import type { Context, Draft } from './rule.js'
import { allNamed, named, theCertificate } from './wording.js'

export function* provisioningGap(context: Context): Iterable<Draft> {
  for (const holder of context.holders) {
    const { provisioning } = holder.spec
    if (!provisioning || !isUnissued(holder)) continue
    const swapped = downstream(holder).filter(
      (binding) =>
        serves(binding) && dropsCertificate(binding) && movesTo(binding, holder) && !awaits(binding, holder, context),
    )
    if (swapped.length === 0) continue
    yield {
      about: holder,
      message: `${named(holder)} is swapped into ${allNamed(swapped)} before the service has issued it. Until then, TLS fails for every name of ${theCertificate(holder, context.now)}.`,
      order: [
        ...(isCreated(holder.resource) ? [`request ${named(holder)}`] : []),
        `switch ${allNamed(swapped)} to it`,
        'leave the service to issue it, minutes or hours later',
      ],
      fix: provisioning.advice,
    }
  }
}

/** About to be requested, or requested earlier and still waiting. */
function isUnissued(holder: Holder): boolean {
  if (isCreated(holder.resource)) return true
  return !isDestroyed(holder.resource) && holder.standing.notAfter === undefined && !isActive(holder)
}

function movesTo({ next }: Holder, certificate: Holder): boolean {
  if (isCreated(certificate.resource)) return true
  return idsOf(certificate).some(({ id }) => next.pointers.some((pointer) => pointer.id === id))
}

/** Whether a binding lets go of a certificate that it serves now. */
function dropsCertificate(binding: Holder): boolean {
  const { resource, spec, now, next, sources } = binding
  if (actionOf(resource) === 'delete' || !getsNewCertificate(binding) || now.pointers.length === 0) return false
  if (sources.some(({ holds, source }) => holds && isDestroyed(source.resource))) return true
  // A list that is unknown as a whole may well keep its old entries.
  const wholeListUnknown = spec.references?.some(
    (path) =>
      Array.isArray(resource.before?.[path]) &&
      !resource.change?.after?.[path] &&
      isMarked(resource.change?.unknown, path),
  )
  return !wholeListUnknown && now.pointers.some(({ id }) => !next.pointers.some((kept) => kept.id === id))
}

function awaits(binding: Holder, { resource, spec }: Holder, { configuration, dependencies }: Context): boolean {
  const awaitedBy = spec.provisioning?.awaitedBy
  if (!awaitedBy) return false
  const between = dependencies.below([resource.block])
  return [...dependencies.above([binding.resource.block])].some(
    (block) => between.has(block) && configuration.blocks.get(block)?.type === awaitedBy,
  )
}
