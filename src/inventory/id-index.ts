// Finds the resources of unlisted types that use a certificate, by the id, name or version that they hold.
import { append, isRecord, remembered, unique } from '../base/collections.js'
import { attributeOf, isChanging } from '../plan/changes.js'
import type { Configuration } from '../plan/configuration.js'
import type { Resource, Values } from '../plan/types.js'
import { isMarked, valuesAt } from '../plan/values.js'
import { idsAt, isUniqueId } from '../providers/pointers.js'
import { isPassThrough, isUtility, listingsOf, providerNameOf, providerOf } from '../providers/registry.js'
import type { Pointer, Provider, ResourceType } from '../providers/types.js'
import { idsOf, referencesThrough, sharesScope } from './references.js'
import { ID_ATTRIBUTES, isHostName, pointerTo, splitVersion } from './shape.js'
import type { Kind } from './types.js'

const ABOUT_TLS = /cert|ssl|tls|sni_|https|thumbprint|keystore/i
const ABOUT_A_SECRET = /secret/i
const NAMES_SOMETHING = /(?:id|arn|crn|name|url|uri|ref|link|print|cert|certificate|secret)s?$/i
const NOT_AN_ID = /version$|(?:^|_)(?:type|mode|policy|protocols?|port|store|status|state|path|key|hosts?|domains?)$/i
// These speak of a certificate, and do not use it.
const ONLY_DESCRIBES = /^(?:id|tags|tags_all|labels|effective_labels|terraform_labels|description|comment|timeouts)$/
const ONLY_ABOUT =
  /_iam_|_role_|_(?:permissions?|alarm|alert|dashboard|lock|tag|tags|event_rule|diagnostic_setting)(?:_|$)/
const SERVED_HOSTS = /^(?:custom_)?(?:domain|domain_name|host_?name|fqdn|endpoint|aliases|domains)$/
const NOT_ITS_OWN = /client|(?:^|[._])ca[._]|root|trust|origin|backend|owner|sign/i

export type Pointing = Required<Pick<ResourceType, 'references' | 'point' | 'serves' | 'names'>>

/** Whether a resource of this type has a certificate's id only to grant access to it, or to watch it. */
export function isOnlyAbout(type: string): boolean {
  return isUtility(type) || isPassThrough(type) || ONLY_ABOUT.test(type)
}

export function onlyDescribes(attribute: string): boolean {
  return ONLY_DESCRIBES.test(attribute)
}

export class IdIndex {
  private readonly owners = new Map<string, Kind[]>()
  private readonly versioned = new Set<string>()
  private readonly byBlock = new Map<string, Kind>()
  private readonly spellings = new Set<NonNullable<Provider['pointer']>>()
  private readonly pointedAt = new Set<Resource>()
  private readonly toSearch = new Map<string, boolean>()
  private readonly telling = new Map<string, boolean>()
  private readonly written = new Map<string, Map<string, Kind>>()

  constructor(
    certs: readonly Kind[],
    private readonly configuration: Configuration,
  ) {
    for (const cert of certs) {
      if (!cert.spec.ids) continue
      this.byBlock.set(cert.resource.block, cert)
      const spelling = providerOf(cert.resource.type)?.pointer
      if (spelling) this.spellings.add(spelling)
      for (const { id, version } of idsOf(cert)) {
        append(this.owners, id, cert)
        if (version) this.versioned.add(id)
      }
    }
  }

  has({ id }: Pointer): boolean {
    return this.owners.has(id)
  }

  isPointedAt({ resource }: Kind): boolean {
    return this.pointedAt.has(resource)
  }

  /** Undefined for a listed type, and for a resource that names no certificate. */
  pointingOf(resource: Resource): Pointing | undefined {
    const { type, before, recorded, change } = resource
    if (!remembered(this.toSearch, type, () => this.isToSearch(type))) return undefined
    const found = new Set<string>()
    for (const values of [before ?? recorded, isChanging(resource) ? change?.after : undefined]) {
      if (values) this.search(resource, values, found)
    }
    for (const [path, source] of this.writtenIn(resource)) if (this.awaitsId(resource, path, source)) found.add(path)
    const references = found.size > 0 ? [...found].filter((path) => !this.isEcho(resource, path)) : []
    if (references.length === 0) return undefined
    return {
      references,
      point: (values) => references.flatMap((path) => this.pointersAt(resource, values, path)),
      // A workload that mounts a secret needs it, but no client meets the certificate there.
      serves: references.some((path) => ABOUT_TLS.test(`${type} ${path}`)),
      names: this.servedHosts(resource, references),
    }
  }

  private isToSearch(type: string): boolean {
    if (listingsOf(type).length > 0 || isOnlyAbout(type)) return false
    return this.byBlock.size > 0 || providerOf(type)?.certificateId !== undefined
  }

  private isTelling(name: string): boolean {
    return remembered(this.telling, name, () => ABOUT_TLS.test(name) || ABOUT_A_SECRET.test(name))
  }

  /** Only under a name that speaks of TLS or of secrets: an id elsewhere is a mention, and a bare name is chance. */
  private search(resource: Resource, values: Values, found: Set<string>): void {
    const keys: string[] = []
    const visit = (value: unknown, isTelling: boolean): void => {
      if (Array.isArray(value)) for (const item of value) visit(item, isTelling)
      else if (isRecord(value)) {
        for (const key in value) {
          if (!value[key] || (keys.length === 0 && onlyDescribes(key))) continue
          keys.push(key)
          visit(value[key], isTelling || this.isTelling(key))
          keys.pop()
        }
      } else if (typeof value === 'string' || typeof value === 'number') {
        const key = keys.at(-1) ?? ''
        // In `foo_certificate_binding`, any argument may be the certificate. Its `name` is its own.
        if (!isTelling && !(this.isTelling(resource.type) && isUniqueId(String(value)))) return
        if (NOT_AN_ID.test(key) || !this.resolve(resource, values, String(value), NAMES_SOMETHING.test(key))) return
        found.add(keys.map((one) => one.replaceAll('.', '\\.')).join('.'))
      }
    }
    visit(values, false)
  }

  /** The pointer that a text is, if it leads to a certificate. */
  private resolve(user: Resource, values: Values, text: string, mayBeName = true): Pointer | undefined {
    if (text.length > 500) return undefined
    const exact = this.find(user, values, text, mayBeName)
    if (exact) return exact
    const split = splitVersion(text)
    const base = split && this.find(user, values, split.id, mayBeName)
    if (base && this.versioned.has(base.id)) return { ...base, version: pinned(split.version) }
    return providerOf(user.type)?.certificateId?.test(text) ? { id: text } : undefined
  }

  private find(user: Resource, values: Values, text: string, mayBeName: boolean): Pointer | undefined {
    const isUnique = isUniqueId(text)
    const provider = providerOf(user.type)
    const spellings: Pointer[] = [{ id: text }, ...Array.from(this.spellings, (spell) => spell(text))]
    if (mayBeName) spellings.push(provider?.named?.(text, values) ?? pointerTo(user.type, text))
    return spellings.find((pointer) => {
      const meant = (this.owners.get(pointer.id) ?? []).filter(
        ({ resource }) =>
          resource.address !== user.address &&
          // A certificate of the same type has such an id or name as its own.
          (resource.type !== user.type || resource.mode !== user.mode) &&
          (isUnique ||
            (mayBeName &&
              providerNameOf(resource.type) === providerNameOf(user.type) &&
              sharesScope(resource, user, this.configuration))),
      )
      for (const { resource } of meant) this.pointedAt.add(resource)
      return meant.length > 0
    })
  }

  private pointersAt(user: Resource, values: Values, path: string): Pointer[] {
    const [, parent, key = path] = /^(?:(.*[^\\])\.)?(.*)$/.exec(path) ?? []
    return (parent ? valuesAt(values, parent) : [values]).flatMap((block) =>
      idsAt(block, [key]).flatMap((text) => {
        const pointer = this.resolve(user, values, text)
        if (!pointer) return NAMES_SOMETHING.test(key) && !ABOUT_A_SECRET.test(key) ? pointerTo(user.type, text) : []
        const beside = this.versioned.has(pointer.id) ? versionBeside(block, key, parent) : undefined
        return { ...pointer, version: pointer.version ?? beside }
      }),
    )
  }

  /** The arguments of its block that refer to the id of a certificate. */
  private writtenIn({ block }: Resource): Map<string, Kind> {
    return remembered(this.written, block, () => {
      const found = new Map<string, Kind>()
      const expressions = this.byBlock.size > 0 ? this.configuration.blocks.get(block)?.json.expressions : undefined
      for (const path of pathsWithReferences(expressions)) {
        if (!this.isTelling(path) || NOT_AN_ID.test(path.replace(/.*\./, ''))) continue
        for (const { block: target, attribute } of referencesThrough(this.configuration, block, [path]).targets) {
          const source = target === block ? undefined : this.byBlock.get(target)
          if (source && [...ID_ATTRIBUTES, ...(source.spec.ids ?? [])].includes(attribute)) found.set(path, source)
        }
      }
      return found
    })
  }

  /** Whether an argument that refers to an id is yet to get it, or has another id of the same form: an older one. */
  private awaitsId({ before, change }: Resource, path: string, source: Kind): boolean {
    const held = valuesAt(before, path)
    if (held.length === 0) return NAMES_SOMETHING.test(path) && isMarked(change?.unknown, path)
    const lengths = idsAt(source.resource.before, ID_ATTRIBUTES)
      .filter(isUniqueId)
      .map(({ length }) => length)
    return held.some((text) => typeof text === 'string' && isUniqueId(text) && lengths.includes(text.length))
  }

  /** The provider computes it, so that it is unknown in any change, whether or not the certificate changes. */
  private isEcho({ block, change }: Resource, path: string): boolean {
    const name = attributeOf(path)
    const isComputed = this.configuration.blocks.has(block) && !this.configuration.isSet(block, name)
    return isComputed && isRecord(change?.unknown) && change.unknown[name] === true
  }

  /** Only arguments count: a service also gives its resources host names of its own. */
  private servedHosts({ block, before, change }: Resource, [path, ...more]: readonly string[]): string[] {
    if (!path || more.length > 0 || !/cert/i.test(path) || NOT_ITS_OWN.test(path)) return []
    const values = change?.after ?? before
    const parent = path.includes('.') ? path.replace(/\.[^.]+$/, '') : undefined
    const blocks = parent ? valuesAt(values, parent) : []
    if (blocks.length > 1) return []
    const beside = isRecord(blocks[0]) ? Object.keys(blocks[0]).filter((key) => key.startsWith('custom_')) : []
    return unique([...Object.keys(values ?? {}), ...beside.map((key) => `${parent ?? ''}.${key}`)]).filter(
      (one) =>
        SERVED_HOSTS.test(one.replace(/.*\./, '')) &&
        this.configuration.isSet(block, attributeOf(one)) &&
        valuesAt(values, one).some(isHostName),
    )
  }
}

function pinned(version: string | undefined): string | undefined {
  return /^(?:latest|current)$/i.test(version ?? '') ? undefined : version
}

/** `certificate_version` beside `certificate_id`, or `version` in a block that is about the certificate. */
function versionBeside(block: unknown, key: string, parent = ''): string | undefined {
  const stem = key.replace(/_(?:id|arn|name|url|uri|ref)$/, '')
  const inOwnBlock = /(?:cert|certificate|secret)s?(?:_ref)?$/.test(parent) ? ['version'] : []
  return pinned(idsAt(block, [`${stem}_version`, `${stem}_version_id`, ...inOwnBlock])[0])
}

function pathsWithReferences(node: unknown, path = ''): string[] {
  if (Array.isArray(node)) return node.flatMap((item) => pathsWithReferences(item, path))
  if (!isRecord(node) || 'constant_value' in node) return []
  if (Array.isArray(node.references)) return [path]
  return Object.keys(node).flatMap((key) => pathsWithReferences(node[key], path ? `${path}.${key}` : key))
}
