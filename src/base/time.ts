import { plural } from './text.js'

export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR

/** Rounds down to one unit, so that a text built from it changes seldom and never overstates the time left. */
export function roughly(duration: number): string {
  const length = Math.abs(duration)
  if (length >= 2 * DAY) return plural(Math.floor(length / DAY), 'day')
  if (length >= HOUR) return plural(Math.floor(length / HOUR), 'hour')
  return 'under an hour'
}

export function timeLeft(notAfter: number, now: number): string {
  return notAfter > now ? `${roughly(notAfter - now)} left` : `expired ${roughly(now - notAfter)} ago`
}

export function timestamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, -5)}Z`
}

export function calendarDate(time: number): string {
  return timestamp(time).replace(/T.*/, '')
}
