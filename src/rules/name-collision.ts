import { code } from '../base/text.js'
import type { Holder } from '../inventory/types.js'
import { actionOf, differencesAt } from '../plan/changes.js'
import { textsAt } from '../plan/values.js'
import type { Context, Draft } from './rule.js'
import { named, overlapFix, theCertificate } from './wording.js'

export function* nameCollision({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders.filter(collides)) {
    yield {
      about: holder,
      message: `${named(holder)} is created first under the ${code(holder.spec.uniqueName?.[0] ?? 'name')} that the old one still has. The create fails, or the destroy removes the new one, and ${theCertificate(holder, now)} is not replaced.`,
      order: [`create ${named(holder)} under the same name`, 'destroy the old one'],
      ...overlapFix(holder),
    }
  }
}

export function collides({ resource, spec }: Holder): boolean {
  if (!['create-delete', 'create-forget'].includes(actionOf(resource)) || !spec.uniqueName) return false
  return (
    textsAt(resource.change?.after, spec.uniqueName).length > 0 && differencesAt(resource, spec.uniqueName).length === 0
  )
}
