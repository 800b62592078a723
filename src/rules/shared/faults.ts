import type { CertificateResource } from '../../inventory/types.js'
import { isEmpty, overlaps, valuesAt } from '../../plan/values.js'
import type { Fault } from '../../providers/types.js'

/** Whether the provider's version has a fault; undefined where the version is not known. */
export function hasFault({ settings }: CertificateResource, { from, fixedIn }: Fault): boolean | undefined {
  const started = from ? settings.since(from) : true
  const fixed = fixedIn ? settings.since(fixedIn) : false
  return started === undefined || fixed === undefined ? undefined : started && !fixed
}

export function coversPath({ resource }: CertificateResource, { paths }: Fault, path: string): boolean {
  return paths?.some((known) => overlaps(known, path)) ?? isEmpty(valuesAt(resource.before, path))
}
