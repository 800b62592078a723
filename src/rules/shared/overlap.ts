import { certificatePaths } from '../../inventory/changes.js'
import type { CertificateResource } from '../../inventory/types.js'
import { splitBlock } from '../../plan/address.js'
import type { Configuration } from '../../plan/configuration.js'
import { isMarked } from '../../plan/values.js'
import { CREATE_FIRST } from '../../providers/advice.js'
import type { Context, Draft } from '../rule.js'
import { named, upgradeTo } from './wording.js'

/** Leaves room for what the service appends. Google's limit is the lowest. */
const LONGEST_PREFIX = 36

/** How to make the new one exist before the old one goes. */
export function overlapFix(cert: CertificateResource, { configuration }: Context): Pick<Draft, 'fix' | 'hcl'> {
  const { spec, settings } = cert
  if (spec.inPlaceFrom && settings.since(spec.inPlaceFrom) === false) {
    return { fix: `${upgradeTo(cert, spec.inPlaceFrom)}, which takes a new certificate in place.` }
  }
  const { advice, hcl, prefix } = spec.overlap ?? {}
  if (advice && !(prefix && settings.text(prefix))) {
    if (typeof hcl !== 'function') return { fix: advice, hcl }
    return { fix: advice, hcl: hcl({ name: nameOf(cert), certificate: expressionOf(cert, configuration) }) }
  }
  const caveat = spec.optional ? ', if two of them can exist at once' : ''
  return { fix: `Add \`create_before_destroy\` to ${named(cert)}${caveat}.`, hcl: CREATE_FIRST }
}

/** The name that it has at the service, or else that of its block. */
function nameOf({ resource, spec, settings }: CertificateResource): string {
  const path = spec.uniqueName?.[0] ?? 'name'
  const own = resource.sensitive.some((mirror) => isMarked(mirror, path)) ? undefined : settings.text(path)
  const label = resource.block.replace(/.*\./, '').replaceAll('_', '-').toLowerCase()
  return (own && /^[\w.-]+$/.test(own) ? own : label).slice(0, LONGEST_PREFIX).replace(/[-_.]+$/, '')
}

/** What gives it its certificate, where that is one attribute of one resource beside it. */
function expressionOf({ resource, spec }: CertificateResource, configuration: Configuration): string | undefined {
  const { targets, opaque, external } = configuration.references(resource.block, certificatePaths(spec))
  const [target] = targets
  if (!target?.attribute || opaque || external || targets.some(({ block }) => block !== target.block)) return undefined
  const [own, theirs] = [splitBlock(resource.block), splitBlock(target.block)]
  const { count_expression, for_each_expression } = configuration.blocks.get(target.block)?.json ?? {}
  if (own.modules.join() !== theirs.modules.join() || (!target.key && (count_expression ?? for_each_expression))) {
    return undefined
  }
  return `${theirs.local.join('.')}${target.key}.${target.attribute}`
}
