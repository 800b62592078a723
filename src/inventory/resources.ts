import { unique } from '../base/collections.js'
import { actionOf, attributeOf, isChanging } from '../plan/changes.js'
import type { Configuration, Reference } from '../plan/configuration.js'
import type { Plan, Resource } from '../plan/types.js'
import { isMarked, textsAt } from '../plan/values.js'
import { isAuthorityType, isUtility, listingsOf } from '../providers/registry.js'
import type { Provider, ResourceType } from '../providers/types.js'
import { certificatePaths, inputChanges } from './changes.js'
import { attributesWithBytes, readContents } from './contents.js'
import { currentValues, intendedSettings, storedSettings } from './settings.js'
import type { CertificateResource } from './types.js'

export interface Sources {
  plan: Plan
  configuration: Configuration
  versions: ReadonlyMap<string, string>
  /** Where to read arguments from, if `plan` was made under a hold. */
  intent?: { plan: Plan; configuration: Configuration }
}

interface Kind {
  resource: Resource
  spec: ResourceType
  provider?: Provider
}

export function findCertificateResources(sources: Sources): CertificateResource[] {
  const kinds: Kind[] = []
  for (const resource of sources.plan.resources) {
    const kind = resource.mode === 'managed' ? kindOf(resource, sources.configuration) : undefined
    if (kind) kinds.push(kind)
  }
  const issuers = kinds
    .filter(({ spec }) => spec.role === 'issuer')
    .map((kind) => certificateResourceOf(kind, sources, new Set()))
  const issued = new Set(issuers.flatMap(({ before }) => before.leaves.map((leaf) => leaf.fingerprint)))
  const others = kinds
    .filter(({ spec }) => spec.role !== 'issuer')
    .map((kind) => certificateResourceOf(kind, sources, issued))
  return [
    ...issuers,
    ...others.filter(
      (cert) => !cert.spec.optional || isOfInterest(cert, sources.configuration) || heldOne(cert, issued),
    ),
  ]
}

function kindOf(resource: Resource, configuration: Configuration): Kind | undefined {
  const listings = listingsOf(resource.type)
  if (listings.length > 0) {
    const values = currentValues(resource) ?? resource.change?.after ?? {}
    const listing = listings.find(({ spec }) => spec.kind?.when(values) ?? true)
    return listing && { resource, ...listing }
  }
  const spec = unlistedSpec(resource, configuration)
  return spec && { resource, spec }
}

/** Describes a type that nobody listed, from where certificates stand in it. */
function unlistedSpec(resource: Resource, configuration: Configuration): ResourceType | undefined {
  const { type, change } = resource
  const planned = isChanging(resource) ? attributesWithBytes(change?.after) : []
  const found = attributesWithBytes(currentValues(resource)).concat(planned, awaitedAttributes(resource, configuration))
  if (found.length === 0) return undefined
  const input = unique(found)
  const block = configuration.blocks.get(resource.block)
  const stateOnly = isUtility(type) && !block?.hasProvisioner
  // A cluster reports certificates of its own making. Only one that is handed over can be withheld.
  const handedOver = !block || input.some((name) => configuration.isSet(resource.block, name))
  const isAuthority = isAuthorityType(type)
  return {
    types: [type],
    role: 'store',
    optional: true,
    serves: handedOver && !stateOnly,
    stateOnly,
    isAuthority,
    input,
  }
}

/** Some providers keep only a hash of a certificate. Then a replacement that waits for an issuer gives it away. */
function awaitedAttributes(resource: Resource, configuration: Configuration): string[] {
  if (actionOf(resource) !== 'delete-create' || isUtility(resource.type)) return []
  const isIssued = ({ block, attribute }: Reference): boolean =>
    listingsOf(configuration.blocks.get(block)?.type ?? '').some(
      ({ spec }) => spec.role === 'issuer' && [...(spec.certificate ?? []), ...(spec.bundle ?? [])].includes(attribute),
    )
  return (resource.change?.forcedBy ?? [])
    .map(attributeOf)
    .filter((name) => isMarked(resource.change?.unknown, name))
    .filter((name) => configuration.references(resource.block, [name]).targets.some(isIssued))
}

function certificateResourceOf(
  { resource, spec, provider }: Kind,
  sources: Sources,
  issued: ReadonlySet<string>,
): CertificateResource {
  const { plan, configuration, versions, intent } = sources
  const version = versions.get(resource.provider.replace(/.*\//, '')) ?? versions.get(provider?.name ?? '')
  const stored = storedSettings(resource, configuration, version)
  const notOnThisRunner = spec.onRunner === true && isDroppedButWanted(resource, sources)
  const values = notOnThisRunner || spec.renewal?.vanishesWhenDue?.(stored) ? currentValues(resource) : resource.before
  const before = readContents(values, { spec, provider, issued, plan, from: [spec.certificate, spec.input] })
  // What the provider reports still shows the old certificate while a new input is on its way.
  const from = isChanging(resource) && inputChanges(resource, spec) ? [spec.input] : [spec.certificate, spec.input]
  return {
    resource,
    spec,
    provider,
    version,
    settings: intendedSettings(
      intent?.plan.byId.get(resource.id) ?? resource,
      intent?.configuration ?? configuration,
      version,
    ),
    stored,
    before,
    after: isChanging(resource) ? readContents(resource.change?.after, { spec, provider, issued, plan, from }) : before,
    certificate: [...before.leaves].sort((a, b) => a.notAfter - b.notAfter)[0],
    notOnThisRunner,
    hasDeposed: false,
    sources: [],
    consumers: [],
    expiry: { status: 'unknown', critical: false },
  }
}

/** The refresh did not find it, and the configuration still has it. */
function isDroppedButWanted({ before, recorded, change, block }: Resource, { plan, configuration }: Sources): boolean {
  if (before || !recorded) return false
  return plan.kind === 'plan' ? change !== undefined : configuration.blocks.has(block)
}

function isOfInterest(
  { resource, spec, provider, before, after }: CertificateResource,
  configuration: Configuration,
): boolean {
  if ([before, after].some(({ leaves, pointers }) => leaves.length + pointers.length > 0)) return true
  if (before.unopened ?? after.unopened) return true
  if (provider && spec.needsKey && (before.fault ?? after.fault)) return true
  if (textsAt(resource.before, spec.expiry).length > 0) return true
  const paths = certificatePaths(spec)
  if (!paths.some((path) => isMarked(resource.change?.unknown, path))) return false
  return configuration
    .references(resource.block, paths)
    .targets.some(({ block, attribute }) =>
      listingsOf(configuration.blocks.get(block)?.type ?? '').some(
        (source) =>
          source.spec.role !== 'binding' && !source.spec.optional && carriesCertificate(source.spec, attribute),
      ),
    )
}

/** Whether it had a certificate until the refresh found it gone. */
function heldOne({ resource, spec, provider }: CertificateResource, issued: ReadonlySet<string>): boolean {
  if (resource.before) return false
  const { leaves, pointers } = readContents(resource.recorded, { spec, provider, issued, from: [spec.input] })
  return leaves.length + pointers.length > 0
}

/** Whether an attribute of a source hands on its certificate, or names it, as opposed to its key, chain or dates. */
export function carriesCertificate(spec: ResourceType, attribute: string): boolean {
  if (spec.chain?.includes(attribute) || spec.key?.includes(attribute)) return false
  if (spec.optional || spec.ids) return true
  return [...(spec.certificate ?? []), ...(spec.input ?? []), ...(spec.bundle ?? [])].includes(attribute)
}
