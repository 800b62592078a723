import { code } from '../../base/text.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, differencesAt } from '../../plan/changes.js'
import { textsAt } from '../../plan/values.js'
import type { Context, Draft } from '../rule.js'
import { named, overlapFix, theCertificate } from '../shared/wording.js'

export function* nameCollision({ certs, now }: Context): Iterable<Draft> {
  for (const cert of certs.filter(collides)) {
    yield {
      about: cert,
      message: `${named(cert)} is created first under the ${code(cert.spec.uniqueName?.[0] ?? 'name')} that the old one still has. The create fails, or the destroy removes the new one, and ${theCertificate(cert, now)} is not replaced.`,
      order: [`create ${named(cert)} under the same name`, 'destroy the old one'],
      ...overlapFix(cert),
    }
  }
}

export function collides({ resource, spec }: CertificateResource): boolean {
  if (!['create-delete', 'create-forget'].includes(actionOf(resource)) || !spec.uniqueName) return false
  return (
    textsAt(resource.change?.after, spec.uniqueName).length > 0 && differencesAt(resource, spec.uniqueName).length === 0
  )
}
