import { groupBy } from '../base/collections.js'
import { code } from '../base/text.js'
import { calendarDate } from '../base/time.js'
import { getsNewCertificate } from '../inventory/transition.js'
import { pathAbove } from '../x509/chain.js'
import type { Context, Draft } from './rule.js'
import { originals } from './selection.js'
import { theCertificate } from './wording.js'

export function* chainExpiresFirst(context: Context): Iterable<Draft> {
  const authorities = groupBy(
    context.holders.flatMap(({ certificate, resource }) =>
      certificate?.isCa && !resource.deposed ? [certificate] : [],
    ),
    ({ subject }) => subject,
  )
  for (const holder of originals(context)) {
    const { leaves, all } = getsNewCertificate(holder) && holder.next.leaves.length > 0 ? holder.next : holder.now
    for (const leaf of leaves) {
      const pool = [...all, ...all.flatMap(({ issuer }) => authorities.get(issuer) ?? [])]
      // Checking signatures is slow, and most chains have nothing that ends early.
      if (!pool.some(({ notAfter }) => notAfter < leaf.notAfter)) continue
      const early = pathAbove(leaf, pool).find(({ notAfter }) => notAfter < leaf.notAfter)
      if (!early) continue
      yield {
        about: holder,
        message: `The CA ${code(early.names[0] ?? early.subject)} ends on ${calendarDate(early.notAfter)}, before ${theCertificate(holder, context.now)}, which stops working then.`,
        fix: 'Renew the CA first, then reissue the certificate under it.',
      }
    }
  }
}
