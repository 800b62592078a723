import { code, codeList } from '../../base/text.js'
import { DAY, calendarDate } from '../../base/time.js'
import { getsNewCertificate, isUnknown, serves } from '../../inventory/changes.js'
import { keyTypeOf, plannedKeyType } from '../../inventory/key-types.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, isCreated } from '../../plan/changes.js'
import { isMarked, textsAt } from '../../plan/values.js'
import { providerOf } from '../../providers/registry.js'
import type { Context, Draft, Rule } from '../rule.js'
import { named } from '../shared/wording.js'

export const certificateRefused: Rule = {
  id: 'certificate-refused',
  severity: 'block',
  severityNote:
    'warn for one that is not valid yet, or that takes the place of no valid one in a type that may contain anything',
  summary:
    'The service will refuse the certificate, and the apply stops halfway: it is in another region than the service needs, or an import changes the type or size of its key. Or clients will, since it has expired or is not valid yet.',
  example: 'A CloudFront distribution is given an ACM certificate from eu-west-1.',
  fix: 'Create the certificate in the region that the finding names. For another key type, import the certificate as a new resource.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of context.certs) {
    const draft = wrongRegion(cert) ?? otherKeyType(cert, context) ?? outOfDate(cert, context)
    if (draft) yield { about: cert, ...draft }
  }
}

function regionOf({ resource, settings }: CertificateResource): string | undefined {
  const region = textsAt(resource.change?.after, ['region'])[0] ?? settings.provider('region')
  return typeof region === 'string' ? region : undefined
}

function wrongRegion(cert: CertificateResource): Omit<Draft, 'about'> | undefined {
  const { resource, spec, sources } = cert
  const regions = spec.references && providerOf(resource.type)?.regions
  if (!regions || !getsNewCertificate(cert)) return undefined
  const coming = sources
    .map(({ source }) => source)
    .filter((one) => isCreated(one.resource) && regions.binds(one.resource.type))
  for (const path of spec.references ?? []) {
    const needed = regions.needed(resource.type, path, regionOf(cert))
    const given = textsAt(resource.change?.after, [path]).filter((id) => !textsAt(resource.before, [path]).includes(id))
    const awaited = isMarked(resource.change?.unknown, path) ? coming.map(regionOf) : []
    // A reference may not say which instance it means, so one in the right region is enough.
    const found = [
      ...given.map((id) => regions.of(id)),
      ...(awaited.every((one) => one && one !== needed) ? awaited : []),
    ]
    const wrong = found.find((region) => region && region !== needed)
    if (!needed || !wrong) continue
    return {
      message: `${named(cert)} takes a certificate only from ${code(needed)}, and is given one from ${code(wrong)}. The service will refuse it.`,
      fix: `Create the certificate in ${code(needed)}, with its \`region\` argument or a provider alias.`,
    }
  }
  return undefined
}

function otherKeyType(cert: CertificateResource, context: Context): Omit<Draft, 'about'> | undefined {
  const { resource, spec, certificate, after } = cert
  if (!spec.keepsKeyType || !certificate || actionOf(resource) !== 'update') return undefined
  const was = keyTypeOf(certificate)
  const will = after.leaves[0]
    ? keyTypeOf(after.leaves[0])
    : isUnknown(cert)
      ? plannedKeyType(cert, context)
      : undefined
  if (!was || !will || was === will) return undefined
  return {
    message: `${named(cert)} is updated in place from an ${was} key to an ${will} key. The service refuses another type or size of key, and keeps the old certificate.`,
    fix: 'Import the new certificate as a second resource, move what uses the old one, and then remove the old one.',
  }
}

/** For a certificate from outside the root. What an issuer in it has is `certificate-expired`. */
function outOfDate(cert: CertificateResource, { now }: Context): Omit<Draft, 'about'> | undefined {
  const { spec, before, after, sources, certificate: old } = cert
  const [coming] = after.leaves.toSorted((a, b) => b.notAfter - a.notAfter)
  if (
    !coming ||
    before.leaves.includes(coming) ||
    sources.length > 0 ||
    spec.role === 'issuer' ||
    !(cert.provider ?? serves(cert))
  )
    return undefined
  const given = `${named(cert)} is given a certificate for ${codeList(coming.names, 2) || 'no name'}`
  if (coming.notAfter <= now) {
    return {
      severity: !spec.optional || (old && old.notAfter > now) ? 'block' : 'warn',
      message: `${given} that expired on ${calendarDate(coming.notAfter)}. The service or its clients will refuse it.`,
      fix: 'Give it a certificate that is valid now.',
    }
  }
  if (after.leaves.some(({ notBefore }) => notBefore <= now + DAY)) return undefined
  return {
    severity: 'warn',
    message: `${given} that is not valid before ${calendarDate(coming.notBefore)}. Clients will refuse it until then.`,
    fix: 'Apply it on that day or later, unless nothing uses it before.',
  }
}
