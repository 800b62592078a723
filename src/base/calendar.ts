export const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const
export type Weekday = (typeof WEEKDAYS)[number]

/** `from` and `to` are `HH:MM`. Hours that cross midnight belong to the day on which they start. */
export interface RenewalHours {
  days?: Weekday[]
  from?: string
  to?: string
  timezone?: string
}

/** Dates as `YYYY-MM-DD`, both included, in the time zone of the renewal hours. */
export interface Freeze {
  from: string
  until: string
  reason?: string
}
