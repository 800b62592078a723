import { children, type Element } from './der.js'

/** The parts of a subject as "OID in hex=value", sorted, for comparing two that may be written differently. */
export function namePartsOf(name: Element | undefined): string[] {
  return children(name)
    .flatMap(children)
    .map(children)
    .map(([type, value]) => `${type?.content.toString('hex') ?? ''}=${value?.content.toString() ?? ''}`)
    .sort()
}
