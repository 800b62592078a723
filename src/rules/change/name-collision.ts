import { code } from '../../base/text.js'
import type { Context, Draft, Rule } from '../rule.js'
import { collides } from '../shared/deletion.js'
import { overlapFix } from '../shared/overlap.js'
import { named, theCertificate } from '../shared/wording.js'

export const nameCollision: Rule = {
  id: 'name-collision',
  severity: 'block',
  summary:
    'With `create_before_destroy` and an unchanged unique name, the create fails or the destroy removes the new object.',
  example: 'A `google_compute_ssl_certificate` with a fixed `name`.',
  fix: 'Use `name_prefix`, or a name that changes with the certificate.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  const { certs, now } = context
  for (const cert of certs.filter(collides)) {
    yield {
      about: cert,
      message: `${named(cert)} is created first under the ${code(cert.spec.uniqueName?.[0] ?? 'name')} that the old one still has. The create fails, or the destroy removes the new one, and ${theCertificate(cert, now)} is not replaced.`,
      order: [`create ${named(cert)} under the same name`, 'destroy the old one'],
      ...overlapFix(cert, context),
    }
  }
}
