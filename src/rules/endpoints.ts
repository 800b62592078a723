import { SECOND } from '../base/time.js'
import { namesOf } from '../inventory/names.js'
import { issuerOf } from '../inventory/standing.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { matchesAddress } from '../plan/address.js'
import { covers } from '../x509/certificate.js'
import type { Handshake } from './rule.js'
import { originals } from './selection.js'

/** The certificates that an endpoint may rightly serve: those that it names, else those that cover its name. */
export function expectedAt({ serverName, certificate }: Handshake, inventory: Inventory): Holder[] {
  if (certificate) {
    return [...inventory.byAddress.values()].filter(({ resource }) => matchesAddress(certificate, resource.address))
  }
  return originals(inventory).filter(
    (holder) => (issuerOf(holder) ?? holder) === holder && covers(namesOf(holder), serverName),
  )
}

export function servesCurrent({ served }: Handshake, expected: readonly Holder[]): boolean {
  if (!served) return false
  return expected.some(({ now, standing }) => {
    if (now.leaves.length > 0) return now.leaves.some(({ fingerprint }) => fingerprint === served.fingerprint)
    // A service that keeps the bytes to itself: the end date is all that there is to compare.
    return standing.notAfter === undefined || served.notAfter >= standing.notAfter - SECOND
  })
}
