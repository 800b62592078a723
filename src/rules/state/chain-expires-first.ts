import { groupBy } from '../../base/collections.js'
import { code } from '../../base/text.js'
import { HOUR, calendarDate } from '../../base/time.js'
import { getsNewCertificate, isDue, isIssuing } from '../../inventory/changes.js'
import { nextLifetime } from '../../inventory/expiry.js'
import type { Certificate } from '../../x509/certificate.js'
import { pathAbove } from '../../x509/chain.js'
import type { Context, Draft, Rule } from '../rule.js'
import { originals } from '../shared/selection.js'
import { theCertificate } from '../shared/wording.js'

// A CA and a leaf of one lifetime, made in one apply, end moments apart.
const LEEWAY = HOUR

export const chainExpiresFirst: Rule = {
  id: 'chain-expires-first',
  severity: 'warn',
  summary:
    'A leaf stops working when its CA expires. It also fires for a due leaf whose successor would outlive the CA, which some issuers refuse.',
  example: 'The CA has 45 days left and its leaf 60.',
  fix: 'Renew the CA, then reissue the leaf.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  const { certs, now } = context
  const own = certs.filter(({ certificate, resource }) => certificate?.isCa && !resource.deposed)
  const authorities = groupBy(
    own.flatMap(({ certificate }) => certificate ?? []),
    ({ subject }) => subject,
  )
  const renewing = new Set(own.filter(isIssuing).map(({ certificate }) => certificate))
  for (const cert of originals(context)) {
    const { leaves, all } = getsNewCertificate(cert) && cert.after.leaves.length > 0 ? cert.after : cert.before
    const pool = [...all, ...all.flatMap(({ issuer }) => authorities.get(issuer) ?? [])]
    const awaitsSuccessor = cert.spec.role === 'issuer' && isDue(cert)
    for (const leaf of leaves) {
      const successorExpiry = now + (nextLifetime(cert) ?? leaf.notAfter - leaf.notBefore)
      const early = endingBefore(leaf.notAfter, leaf, pool)
      const ca = early ?? (awaitsSuccessor ? endingBefore(successorExpiry, leaf, pool) : undefined)
      if (!ca || (!early && renewing.has(ca))) continue
      const lead = `The CA ${code(ca.names[0] ?? ca.subject)} expires on ${calendarDate(ca.notAfter)}`
      yield {
        about: cert,
        message: early
          ? `${lead}, before ${theCertificate(cert, now)}, which stops working then.`
          : `${lead}, so the successor of ${theCertificate(cert, now)} would outlive it. Some issuers refuse that.`,
        fix: 'Renew the CA first, then reissue the certificate under it.',
      }
    }
  }
}

function endingBefore(time: number, leaf: Certificate, pool: readonly Certificate[]): Certificate | undefined {
  const isEarly = (one: Certificate): boolean => one !== leaf && one.notAfter < time - LEEWAY
  // Checking signatures is slow, and most chains have nothing that ends early.
  return pool.some(isEarly) ? pathAbove(leaf, pool).find(isEarly) : undefined
}
