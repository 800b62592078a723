import { payloadsAt } from '../inventory/contents.js'
import { referencesThrough } from '../inventory/links.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { differencesAt, isChanging, isCreated } from '../plan/changes.js'
import type { Reference } from '../plan/configuration.js'
import { isMarked, textsAt } from '../plan/values.js'
import { listingsOf } from '../providers/registry.js'
import type { ResourceType } from '../providers/types.js'
import { merged, type Payload } from '../x509/payload.js'

/** What the plan is about to send to a store. */
export interface Upload {
  holder: Holder
  /** One for each certificate input; none while they are unknown. */
  inputs: Payload[]
  /** The certificate and chain arguments, as written. */
  texts: string[]
  chain: Payload
  key: Payload
  unknownAt: (paths: readonly string[] | undefined) => boolean
}

const uploadsOf = new WeakMap<Holder[], Upload[]>()

export function uploads({ holders }: Inventory): Upload[] {
  const found = uploadsOf.get(holders) ?? holders.filter(isUploading).map(uploadOf)
  uploadsOf.set(holders, found)
  return found
}

function isUploading({ resource, spec, provider }: Holder): boolean {
  if (!provider || !spec.input || !spec.needsKey || !isChanging(resource) || !resource.change?.after) return false
  return (
    isCreated(resource) ||
    differencesAt(resource, [...spec.input, ...(spec.key ?? []), ...(spec.chain ?? [])]).length > 0
  )
}

function uploadOf(holder: Holder): Upload {
  const { resource, spec } = holder
  const read = (paths?: readonly string[]): Payload[] =>
    payloadsAt(resource.change?.after, paths, { ...spec, optional: false }, true)
  return {
    holder,
    inputs: read(spec.input),
    texts: textsAt(resource.change?.after, [...(spec.input ?? []), ...(spec.chain ?? [])]),
    chain: merged(read(spec.chain)),
    key: merged(read(spec.key)),
    unknownAt: (paths = []) => paths.some((path) => isMarked(resource.change?.unknown, path)),
  }
}

export interface IssuerOutput extends Reference {
  spec: ResourceType
}

/** The issuers' attributes that some arguments are made of, or undefined if anything else goes into them. */
export function issuerOutputs(
  holder: Holder,
  paths: readonly string[],
  { configuration }: Inventory,
): IssuerOutput[] | undefined {
  const { targets, opaque, external } = referencesThrough(configuration, holder.resource.block, paths)
  const outputs = targets.flatMap((target) => {
    const spec = listingsOf(configuration.blocks.get(target.block)?.type ?? '')[0]?.spec
    return spec?.role === 'issuer' && spec.certificate && target.attribute ? [{ ...target, spec }] : []
  })
  return opaque || external || outputs.length === 0 || outputs.length < targets.length ? undefined : outputs
}
