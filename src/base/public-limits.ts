// How long a publicly trusted TLS certificate may last, by the day that it is issued: CA/Browser Forum ballot SC-081.

export interface PublicLimit {
  from: string
  maxDays: number
}

export const PUBLIC_LIMITS: readonly PublicLimit[] = [
  { from: '2026-03-15', maxDays: 200 },
  { from: '2027-03-15', maxDays: 100 },
  { from: '2029-03-15', maxDays: 47 },
]

export function limitAt(time: number): PublicLimit | undefined {
  return PUBLIC_LIMITS.findLast(({ from }) => Date.parse(from) <= time)
}

/** The limit in force, and those to come. */
export function limitsFrom(time: number): PublicLimit[] {
  return PUBLIC_LIMITS.filter((limit) => limit === limitAt(time) || Date.parse(limit.from) > time)
}

/** The fewest that keep a certificate valid. */
export function renewalsAYear(lifetimeDays: number): number {
  return Math.ceil(365 / Math.max(1, lifetimeDays))
}
