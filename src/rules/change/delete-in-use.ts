import { append, lazy, unique } from '../../base/collections.js'
import { codeList } from '../../base/text.js'
import { idsOf } from '../../inventory/links.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, isChanging, isDestroyedFirst } from '../../plan/changes.js'
import type { Resource } from '../../plan/types.js'
import { eachText } from '../../plan/values.js'
import { PASS_THROUGH, isUtility } from '../../providers/registry.js'
import type { Context, Draft, Rule } from '../rule.js'
import { isDeleted, losesItsStore } from '../shared/deletion.js'
import { awaitsCertificate, goesFirst } from '../shared/order.js'
import { overlapFix } from '../shared/overlap.js'
import { named, theCertificate } from '../shared/wording.js'

export const deleteInUse: Rule = {
  id: 'delete-in-use',
  severity: 'block',
  summary:
    'A stored certificate is deleted while something uses it, so the delete hangs, fails or takes it out of service. Replacing the resource that uses it too is no help: a failed upload then leaves nothing to go back to.',
  example:
    'An `aws_iam_server_certificate` is replaced under a listener, or an ACM certificate is removed while a Helm release has its ARN.',
  fix: 'Create the new one first under another name. To remove one, detach it in one apply and delete it in the next.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  const doomed = context.certs.filter(isDeleted)
  const mentions = lazy(() => mentionsOf(doomed, context))
  for (const cert of doomed) {
    const first = goesFirst(cert, context)
    const users = usersOf(cert, mentions().get(cert) ?? [], context)
    const itself =
      cert.spec.alwaysInUse && actionOf(cert.resource) === 'delete-create' && !awaitsCertificate(cert, context)
    if (users.length === 0 && !itself) continue
    const who = itself ? 'the service' : codeList(users.map(({ id }) => id))
    yield {
      about: cert,
      message: `${named(cert)} is deleted while in use by ${who}. The delete hangs or fails, or ${theCertificate(cert, context.now)} goes out of service.`,
      order: first
        ? [`destroy ${named(cert)}`, `only then give ${who} another certificate`]
        : [`leave ${who} on the old certificate`, `destroy ${named(cert)}`],
      ...fixFor(cert, first, context),
    }
  }
}

function usersOf(cert: CertificateResource, mentions: readonly Resource[], context: Context): Resource[] {
  // Terraform destroys a dependant before what it depends on.
  const staying = mentions.filter((user) => (goesFirst(cert, context) ? !isDestroyedFirst(user) : !isChanging(user)))
  return [
    ...cert.consumers.filter((link) => losesItsStore(link, context)).map(({ consumer }) => consumer.resource),
    ...staying,
  ]
}

function fixFor(cert: CertificateResource, first: boolean, context: Context): Pick<Draft, 'fix' | 'hcl'> {
  if (!first) {
    return {
      fix: 'Make the consumer refer to this resource, not to a literal id, and take the attribute out of `ignore_changes`.',
    }
  }
  return actionOf(cert.resource) === 'delete'
    ? { fix: 'Detach it in one apply, and delete it in the next.' }
    : overlapFix(cert, context)
}

/** Resources of types that are not listed, such as a Helm release, with the id of a certificate in their values. */
function mentionsOf(
  doomed: readonly CertificateResource[],
  { plan, byAddress }: Context,
): Map<CertificateResource, Resource[]> {
  const owners = new Map<string, CertificateResource>()
  for (const cert of doomed) {
    for (const { id } of idsOf(cert)) if (isDistinctive(id)) owners.set(id, cert)
  }
  const found = new Map<CertificateResource, Resource[]>()
  const providers = unique([...owners.values()].map(({ provider }) => provider))
  for (const resource of owners.size > 0 ? plan.resources : []) {
    if (resource.mode !== 'managed' || byAddress.has(resource.address) || !isRemote(resource)) continue
    const used = new Set<CertificateResource | undefined>()
    eachText(resource.before, (text) => {
      if (!isDistinctive(text)) return
      for (const word of text.split(/[^\w:/.@+=-]+/)) {
        for (const provider of providers) used.add(owners.get(provider?.pointer?.(word).id ?? word))
      }
    })
    for (const cert of used) if (cert) append(found, cert, resource)
  }
  return found
}

/** A bare name could be anything's. */
function isDistinctive(id: string): boolean {
  return id.length >= 20 && /[:/]/.test(id)
}

function isRemote({ type }: Resource): boolean {
  return !isUtility(type) && !PASS_THROUGH.has(type)
}
