import { append, lazy, unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { idsOf } from '../inventory/links.js'
import { getsNewCertificate } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { actionOf, isChanging, isDestroyed, isDestroyedFirst } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { eachText } from '../plan/values.js'
import { PASS_THROUGH, isUtility } from '../providers/registry.js'
import { collides } from './name-collision.js'
import type { Context, Draft } from './rule.js'
import { awaitsCertificate } from './unbind-before-issue.js'
import { named, overlapFix, theCertificate } from './wording.js'

export function* deleteInUse(context: Context): Iterable<Draft> {
  const doomed = context.holders.filter(({ resource, spec }) => isDestroyed(resource) && (spec.ids ?? spec.alwaysInUse))
  const mentions = lazy(() => mentionsOf(doomed, context))
  for (const holder of doomed) {
    const { resource, spec } = holder
    if (collides(holder)) continue
    const first = isDestroyedFirst(resource) && !resource.deposed
    const linked = holder.consumers
      .filter(({ holds, consumer }) => holds && consumer.now.pointers.length > 0)
      .filter(({ consumer }) => first || !getsNewCertificate(consumer))
      .map(({ consumer }) => consumer.resource)
    const others = (mentions().get(holder) ?? []).filter((user) => first || !isChanging(user))
    // Terraform destroys a dependant before what it depends on.
    const users = [...linked, ...others].filter((user) => !(first ? isDestroyedFirst(user) : isDestroyed(user)))
    const itself = spec.alwaysInUse && actionOf(resource) === 'delete-create' && !awaitsCertificate(holder)
    if (users.length === 0 && !itself) continue
    const who = itself ? 'the service' : codeList(users.map(({ id }) => id))
    yield {
      about: holder,
      message: `${named(holder)} is deleted while ${who} still uses it. The delete hangs or fails, or ${theCertificate(holder, context.now)} goes out of service.`,
      order: first
        ? [`destroy ${named(holder)}, still in use`, `only then move ${who}`]
        : [`leave ${who} on the old one`, `destroy ${named(holder)}`],
      ...fixFor(holder, first),
    }
  }
}

function fixFor(holder: Holder, first: boolean): Pick<Draft, 'fix' | 'hcl'> {
  if (!first)
    return {
      fix: 'Make the consumer refer to this resource, not to a literal id, and take the attribute out of `ignore_changes`.',
    }
  return actionOf(holder.resource) === 'delete'
    ? { fix: 'Detach it in one apply, and delete it in the next.' }
    : overlapFix(holder)
}

/** Resources of types that are not listed, such as a Helm release, with the id of a certificate in their values. */
function mentionsOf(doomed: readonly Holder[], { plan, byAddress }: Context): Map<Holder, Resource[]> {
  const owners = new Map<string, Holder>()
  for (const holder of doomed) {
    // A bare name could be anything's.
    for (const { id } of idsOf(holder)) if (id.length >= 20 && /[:/]/.test(id)) owners.set(id, holder)
  }
  const found = new Map<Holder, Resource[]>()
  const providers = unique([...owners.values()].map(({ provider }) => provider))
  for (const resource of owners.size > 0 ? plan.resources : []) {
    if (resource.mode !== 'managed' || byAddress.has(resource.address) || !isRemote(resource)) continue
    const used = new Set<Holder | undefined>()
    eachText(resource.before, (text) => {
      for (const word of text.length < 20 ? [] : text.split(/[^\w:/.@+=-]+/)) {
        for (const provider of providers) used.add(owners.get(provider?.pointer?.(word).id ?? word))
      }
    })
    for (const holder of used) if (holder) append(found, holder, resource)
  }
  return found
}

function isRemote({ type }: Resource): boolean {
  return !isUtility(type) && !PASS_THROUGH.has(type)
}
