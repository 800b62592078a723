import { lazy, unique } from '../base/collections.js'
import { isRevision } from '../inventory/journal.js'
import { carriesCertificate } from '../inventory/resources.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { stepsOf } from '../plan/address.js'
import { actionOf, attributeOf, changedPaths, isReplaced } from '../plan/changes.js'
import type { Inputs } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'
import { textsAt } from '../plan/values.js'
import { isUtility } from '../providers/registry.js'
import { hasTrace, tracesOf } from './by-value.js'
import { provisionersTake, readerOf, type Takes } from './file-readers.js'
import { hasCertificate } from './reach.js'
import { keysOf } from './skip.js'
import { changes, existingBelow, instancesOf, sourcesOf, valueOf, type Source } from './sources.js'

/**
 * The resources that take a certificate or its key in a provisioner, a write-only argument, one in `ignore_changes` or by
 * a file's path, and that the plan which issues it does not give the new one. No later plan shows that they have the old one.
 */
export function unseenUsers(cert: CertificateResource, snapshot: Snapshot, isMadeAnew = isReplaced): Resource[] {
  const { graph } = snapshot
  const takes = takerOf(cert, snapshot)
  const traces = lazy(() => tracesOf(textsAt(cert.resource.before, cert.spec.certificate)))
  // Where it has a whole copy, the links between certificates show that it is behind.
  const ignoresDigest = (user: Resource): boolean =>
    user.change !== undefined &&
    !snapshot.byAddress.get(user.address)?.certificate &&
    graph
      .argumentsOf(user.block)
      .filter((attribute) => !changes({ resource: user, attribute }))
      .some((name) => takes(user, graph.inputsOf(user.block, name)) && hasTrace(user.before?.[name], traces()))
  const readsFile = readerOf(cert.resource, takes, snapshot)
  const newKeys = keysOf(cert.resource, [cert.spec.key, cert.spec.request], snapshot).filter(isReplaced)
  return unique([cert.resource, ...newKeys].flatMap((one) => existingBelow(one, snapshot)))
    .filter((user) => !isMadeAnew(user) && actionOf(user) !== 'delete' && !changedPaths(user).some(isRevision))
    .filter((user) => {
      const writeOnly = graph.argumentsOf(user.block).filter((name) => name.endsWith('_wo'))
      if (writeOnly.some((name) => takes(user, graph.inputsOf(user.block, name)))) return true
      if (ignoresDigest(user)) return true
      // Where a real object is updated, its arguments take the certificate, and its provisioners are for its first day.
      if (actionOf(user) === 'update' && !isUtility(user.type)) return false
      return provisionersTake(user, takes, snapshot) || readsFile(user)
    })
}

/** Gives a test of whether the new certificate or key flows into some inputs, in any encoding. */
function takerOf(cert: CertificateResource, snapshot: Snapshot): Takes {
  const { graph } = snapshot
  const { resource: issuer, spec } = cert
  const keys = keysOf(issuer, [spec.key, spec.request], snapshot)
  const below = graph.below([issuer.block])
  const inAnyArgument = (user: Resource): boolean =>
    graph.argumentsOf(user.block).some((name) => takes(user, graph.inputsOf(user.block, name)))

  const carries = (source: Source): boolean => {
    const { resource, attribute } = source
    if (!changes(source)) return false
    if (keys.includes(resource) && attribute.startsWith('private_key')) return true
    const isCopy = hasCertificate(valueOf(source, 'before'))
    if (resource === issuer)
      return isCopy || spec.key?.includes(attribute) === true || (carriesCertificate(spec, attribute) && !spec.ids)
    if (!below.has(resource.block)) return false
    if (graph.isSet(resource.block, attribute)) return takes(resource, graph.inputsOf(resource.block, attribute))
    // It may be read from a file or a store, to which no argument leads.
    if (resource.mode === 'data') return isCopy || inAnyArgument(resource)
    return (isCopy || (isUtility(resource.type) && attribute !== 'id')) && inAnyArgument(resource)
  }

  // An ephemeral resource is in no plan. It may read back what a resource that it waits for has stored.
  const readsBack = (block: string): boolean =>
    stepsOf(block).at(-3)?.name === 'ephemeral' &&
    graph
      .waitsFor(block)
      .targets.flatMap((target) => instancesOf(target.block, snapshot))
      .some((store) => store === issuer || (below.has(store.block) && inAnyArgument(store)))

  const takes = (user: Resource, inputs: Inputs): boolean =>
    inputs.targets.some(({ block }) => readsBack(block)) ||
    sourcesOf(user, inputs, snapshot)
      .filter(({ resource }) => resource !== user)
      .flatMap((source) => (source.attribute ? source : attributesMeant(source.resource, inputs)))
      .some(carries)
  return takes
}

/** Of a resource that is named as a whole, as in a `for`: the attributes that the expressions spell out, or else all. */
function attributesMeant(resource: Resource, { expressions }: Inputs): Source[] {
  const all = [...Object.keys(resource.before ?? {}), ...changedPaths(resource).map(attributeOf)]
  const text = expressions.map((one) => one.text).join(' ')
  const words = text
    .replaceAll(
      stepsOf(resource.block)
        .slice(-2)
        .map(({ name }) => name)
        .join('.'),
      '',
    )
    .match(/(?<=\.)\w+/g)
  const named = all.filter((name) => words?.includes(name))
  return (named.length > 0 ? named : all).map((attribute) => ({ resource, attribute }))
}
