import type { Inventory, Place } from './types.js'

export function inventoryJson({ now, certificates, readiness, roots, problems, notes }: Inventory): string {
  const whole = {
    schemaVersion: 1,
    now,
    complete: problems.length === 0,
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
