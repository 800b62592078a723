import { createHash } from 'node:crypto'
import { eachText } from '../plan/values.js'
import type { CertificateResource } from './types.js'

/** Whether the consumer reports the very certificate that the source has now, whatever id it has recorded. */
export function reportsCertificateOf(consumer: CertificateResource, source: CertificateResource): boolean {
  const own = thumbprintsOf(source)
  return thumbprintsOf(consumer).some((one) => own.includes(one))
}

function thumbprintsOf({ resource, before }: CertificateResource): string[] {
  const found = before.leaves.flatMap(({ der, fingerprint }) => [
    fingerprint,
    createHash('sha1').update(der).digest('hex'),
  ])
  eachText(resource.before, (text, name) => {
    if (text.length >= 40 && /thumbprint|fingerprint/.test(name)) found.push(text.replaceAll(':', '').toLowerCase())
  })
  return found
}
