import { getsNewCertificate } from '../../inventory/changes.js'
import type { CertificateResource, Link } from '../../inventory/types.js'
import { actionOf, differencesAt, isDestroyed } from '../../plan/changes.js'
import { textsAt } from '../../plan/values.js'
import type { Context } from '../rule.js'
import { goesFirst } from './order.js'

export function collides({ resource, spec }: CertificateResource): boolean {
  if (!['create-delete', 'create-forget'].includes(actionOf(resource)) || !spec.uniqueName) return false
  return (
    textsAt(resource.change?.after, spec.uniqueName).length > 0 && differencesAt(resource, spec.uniqueName).length === 0
  )
}

/** Whether the apply removes it from a service. Under a name that collides, it stops before that. */
export function isDeleted(cert: CertificateResource): boolean {
  const { resource, spec, stored } = cert
  if (!isDestroyed(resource) || !(spec.ids ?? spec.alwaysInUse)) return false
  return !collides(cert) && !spec.abandoned?.(stored)
}

/**
 * Whether the stored certificate goes before its consumer has another. Replacing the consumer too is no help: with
 * both gone, a failed upload leaves nothing to go back to.
 */
export function losesItsStore({ source, consumer, holds }: Link, context: Context): boolean {
  if (!holds || consumer.before.pointers.length === 0 || !isDeleted(source)) return false
  if (actionOf(consumer.resource) === 'delete') return false
  return goesFirst(source, context) || !getsNewCertificate(consumer)
}
