import { append, lazy, unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { idsOf } from '../inventory/links.js'
import { getsNewCertificate } from '../inventory/transition.js'
import type { Holder, Link } from '../inventory/types.js'
import { actionOf, isChanging, isDestroyed, isDestroyedFirst } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { eachText } from '../plan/values.js'
import { PASS_THROUGH, isUtility } from '../providers/registry.js'
import { collides } from './name-collision.js'
import type { Context, Draft } from './rule.js'
import { awaitsCertificate } from './unbind-before-issue.js'
import { named, overlapFix, theCertificate } from './wording.js'

export function* deleteInUse(context: Context): Iterable<Draft> {
  const doomed = context.holders.filter(isDeleted)
  const mentions = lazy(() => mentionsOf(doomed, context))
  for (const holder of doomed) {
    const first = goesFirst(holder)
    const users = usersOf(holder, mentions().get(holder) ?? [])
    const itself =
      holder.spec.alwaysInUse && actionOf(holder.resource) === 'delete-create' && !awaitsCertificate(holder)
    if (users.length === 0 && !itself) continue
    const who = itself ? 'the service' : codeList(users.map(({ id }) => id))
    yield {
      about: holder,
      message: `${named(holder)} is deleted while in use by ${who}. The delete hangs or fails, or ${theCertificate(holder, context.now)} goes out of service.`,
      order: first
        ? [`destroy ${named(holder)}`, `only then give ${who} another certificate`]
        : [`leave ${who} on the old certificate`, `destroy ${named(holder)}`],
      ...fixFor(holder, first),
    }
  }
}

/** Whether the apply removes it from a service. Under a name that collides, it stops before that. */
function isDeleted(holder: Holder): boolean {
  const { resource, spec, stored } = holder
  if (!isDestroyed(resource) || !(spec.ids ?? spec.alwaysInUse)) return false
  return !collides(holder) && !spec.abandoned?.(stored)
}

function goesFirst({ resource }: Holder): boolean {
  return isDestroyedFirst(resource) && !resource.deposed
}

/**
 * Whether the stored certificate goes before its consumer has another. Replacing the consumer too is no help: with
 * both gone, a failed upload leaves nothing to go back to.
 */
export function losesItsStore({ source, consumer, holds }: Link): boolean {
  if (!holds || consumer.now.pointers.length === 0 || !isDeleted(source)) return false
  if (actionOf(consumer.resource) === 'delete') return false
  return goesFirst(source) || !getsNewCertificate(consumer)
}

function usersOf(holder: Holder, mentions: readonly Resource[]): Resource[] {
  // Terraform destroys a dependant before what it depends on.
  const staying = mentions.filter((user) => (goesFirst(holder) ? !isDestroyedFirst(user) : !isChanging(user)))
  return [...holder.consumers.filter(losesItsStore).map(({ consumer }) => consumer.resource), ...staying]
}

function fixFor(holder: Holder, first: boolean): Pick<Draft, 'fix' | 'hcl'> {
  if (!first) {
    return {
      fix: 'Make the consumer refer to this resource, not to a literal id, and take the attribute out of `ignore_changes`.',
    }
  }
  return actionOf(holder.resource) === 'delete'
    ? { fix: 'Detach it in one apply, and delete it in the next.' }
    : overlapFix(holder)
}

/** Resources of types that are not listed, such as a Helm release, with the id of a certificate in their values. */
function mentionsOf(doomed: readonly Holder[], { plan, byAddress }: Context): Map<Holder, Resource[]> {
  const owners = new Map<string, Holder>()
  for (const holder of doomed) {
    for (const { id } of idsOf(holder)) if (isDistinctive(id)) owners.set(id, holder)
  }
  const found = new Map<Holder, Resource[]>()
  const providers = unique([...owners.values()].map(({ provider }) => provider))
  for (const resource of owners.size > 0 ? plan.resources : []) {
    if (resource.mode !== 'managed' || byAddress.has(resource.address) || !isRemote(resource)) continue
    const used = new Set<Holder | undefined>()
    eachText(resource.before, (text) => {
      if (!isDistinctive(text)) return
      for (const word of text.split(/[^\w:/.@+=-]+/)) {
        for (const provider of providers) used.add(owners.get(provider?.pointer?.(word).id ?? word))
      }
    })
    for (const holder of used) if (holder) append(found, holder, resource)
  }
  return found
}

/** A bare name could be anything's. */
function isDistinctive(id: string): boolean {
  return id.length >= 20 && /[:/]/.test(id)
}

function isRemote({ type }: Resource): boolean {
  return !isUtility(type) && !PASS_THROUGH.has(type)
}
