import { downstream, exists, getsNewCertificate, serves } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { actionOf, isCreated, isDestroyed } from '../plan/changes.js'
import { isMarked } from '../plan/values.js'
import type { Context, Draft } from './rule.js'
import { allNamed, named, theCertificate } from './wording.js'

export function* provisioningGap(context: Context): Iterable<Draft> {
  for (const holder of context.holders) {
    const { provisioning } = holder.spec
    if (!provisioning || !isCreated(holder.resource)) continue
    const swapped = downstream(holder).filter(
      (binding) => serves(binding) && exists(binding) && dropsCertificate(binding) && !awaits(binding, holder, context),
    )
    if (swapped.length === 0) continue
    yield {
      about: holder,
      message: `${allNamed(swapped)} switches to ${named(holder)} before the service has issued it. Until then, TLS fails for every name of ${theCertificate(holder, context.now)}.`,
      order: [
        `request ${named(holder)}`,
        `switch ${allNamed(swapped)} to it`,
        'the service issues it, minutes or hours later',
      ],
      fix: provisioning.advice,
    }
  }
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
  const between = dependencies.below([resource.block])
  return [...dependencies.above([binding.resource.block])].some(
    (block) =>
      between.has(block) &&
      spec.provisioning?.awaitedBy !== undefined &&
      configuration.blocks.get(block)?.type === spec.provisioning.awaitedBy,
  )
}
