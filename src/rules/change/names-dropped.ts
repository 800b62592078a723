import { codeList } from '../../base/text.js'
import { declaredNames, namesOf, plannedNames } from '../../inventory/names.js'
import { getsNewCertificate, isIssuing, upstream } from '../../inventory/changes.js'
import type { CertificateResource } from '../../inventory/types.js'
import { isMarked } from '../../plan/values.js'
import { covers } from '../../x509/certificate.js'
import type { Context, Draft, Rule } from '../rule.js'
import { named, theCertificate } from '../shared/wording.js'

export const namesDropped: Rule = {
  id: 'names-dropped',
  severity: 'warn',
  summary: 'Clients that ask for a dropped name refuse the new certificate. A wildcard that covers the name counts.',
  example: 'A name is taken out of `dns_names`.',
  fix: 'Put it back, or make sure that it is out of use.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const cert of context.certs) {
    if (!cert.resource.before || cert.certificate?.isCa || !getsNewCertificate(cert)) continue
    const [before, after] = namesBeforeAndAfter(cert, context)
    const dropped = after?.length ? before.filter((name) => isHost(name) && !covers(after, name)) : []
    if (dropped.length === 0) continue
    yield {
      about: cert,
      message: `${named(cert)} swaps ${theCertificate(cert, context.now)} for one that does not cover ${codeList(dropped)}. Clients that ask for a dropped name will refuse it.`,
      fix: 'Put the name back, or make sure that it is out of use or served by another certificate.',
    }
  }
}

/** A common name may be any label. */
function isHost(name: string): boolean {
  return !/\s/.test(name)
}

type BeforeAndAfter = [before: string[], after: string[] | undefined]

function namesBeforeAndAfter(cert: CertificateResource, context: Context): BeforeAndAfter {
  const { spec, resource, certificate, before, after } = cert
  if (spec.role === 'issuer') {
    // A CA may add names of its own, so the bytes count only where the state has lost the request.
    const declared = declaredNames(spec, resource.before)
    return [declared.length > 0 ? declared : (certificate?.names ?? []), plannedNames(cert, context)]
  }
  if (before.leaves.length === 0 || after.leaves.length === 0) return namesAcrossMove(cert, context)
  // A gateway holds several, and the plan may show the bytes of only some.
  const partly = after.pointers.length > 0 || spec.input?.some((path) => isMarked(resource.change?.unknown, path))
  return [before.leaves.flatMap(({ names }) => names), partly ? undefined : after.leaves.flatMap(({ names }) => names)]
}

/** A binding that moves from one certificate to another. If it stays with its source, that source is judged. */
function namesAcrossMove({ before, after, sources }: CertificateResource, context: Context): BeforeAndAfter {
  const [pointer, ...more] = before.pointers
  if (!pointer || more.length > 0 || after.pointers.some(({ id }) => id === pointer.id)) return [[], []]
  const left = sources.filter(({ holds }) => holds).map(({ source }) => source)
  const joined = sources.filter(({ holds }) => !holds).map(({ source }) => source)
  if (joined.some(({ resource }) => left.some((one) => one.resource.address === resource.address))) return [[], []]
  const planned = joined.map((source) => {
    const issuer = [source, ...upstream(source)].find(isIssuing)
    return (issuer ? plannedNames(issuer, context) : namesOf(source)) ?? []
  })
  return [left.flatMap(namesOf), planned.every((names) => names.length > 0) ? planned.flat() : undefined]
}
