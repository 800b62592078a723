import type { JournalEntry } from '../inventory/journal.js'
import { realChanges } from '../inventory/select.js'
import type { Snapshot } from '../inventory/types.js'
import { argumentChanges } from './argument-causes.js'
import { compareByValue, tracesOf } from './by-value.js'
import { toApply } from './owed.js'
import type { Change } from './reason.js'
import { keysOf } from './skip.js'
import { sourcesOf, valueOf } from './sources.js'

/**
 * The resources that have yet to get the certificate's key, and that its renewal does not cover. A release that gave it
 * a new key may have stopped after issuing, and deploying the certificate alone would part the two.
 */
export function awaitingKey(entry: JournalEntry, snapshot: Snapshot): Change[] {
  const { address } = entry
  const owed = toApply(entry)
  const cert = snapshot.byAddress.get(address)
  const keys = cert ? keysOf(cert.resource, [cert.spec.key, cert.spec.request], snapshot) : []
  return (keys.length > 0 ? realChanges(snapshot) : [])
    .filter((user) => user.address !== address && !owed.some((one) => one.address === user.address))
    .flatMap((resource): Change[] => {
      const moving = argumentChanges(resource, snapshot).filter((difference) => {
        const given = sourcesOf(resource, snapshot.graph.inputsOf(resource.block, difference.path), snapshot)
          .filter((one) => keys.includes(one.resource) && one.attribute.startsWith('private_key'))
          .map((one) => valueOf(one, 'before'))
        return ['only', 'more'].includes(compareByValue(difference, tracesOf(given), () => false))
      })
      const names = moving.map(({ path }) => path)
      return names.length > 0 ? [{ resource, certificates: [], other: 'release', arguments: names }] : []
    })
}
