import type { Inventory, Place } from './types.js'
import { isComplete } from './wording.js'

export function inventoryJson(inventory: Inventory): string {
  const { now, certificates, readiness, roots, problems, notes } = inventory
  const whole = {
    schemaVersion: 1,
    now,
    complete: isComplete(inventory),
    problems,
    notes,
    certificates: certificates.map(({ edits, places, ...row }) => ({ ...row, places: places.map(located) })),
    readiness: readiness.map(({ needs, ...step }) => ({
      ...step,
      certificates: needs.flatMap(({ certificate, ...need }) => {
        const row = certificates[certificate]
        return row ? { names: row.names, fingerprint: row.fingerprint, ...located(row.places[0]), ...need } : []
      }),
    })),
    roots,
  }
  return `${JSON.stringify(whole, undefined, 2)}\n`
}

function located({ root, address }: Place): Pick<Place, 'root' | 'address'> {
  return { root, address }
}
