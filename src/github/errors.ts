import { isRecord } from '../base/collections.js'
import { CertgateError } from '../base/errors.js'
import { capped, code } from '../base/text.js'

export function statusOf(thrown: unknown): number | undefined {
  return isRecord(thrown) && typeof thrown.status === 'number' ? thrown.status : undefined
}

export function isRateLimit(thrown: unknown): boolean {
  return statusOf(thrown) === 429 || (thrown instanceof Error && /rate limit/i.test(thrown.message))
}

export function forbidsPullRequests(thrown: unknown): boolean {
  return statusOf(thrown) === 403 && thrown instanceof Error && /not permitted to create/i.test(thrown.message)
}

/** Runs calls to GitHub, and words a refusal as what to change. */
export async function attempt<T>(doing: string, permission: string, calls: () => Promise<T>): Promise<T> {
  try {
    return await calls()
  } catch (thrown) {
    const status = statusOf(thrown)
    if (status === undefined || !(thrown instanceof Error)) throw thrown
    const said = `GitHub answered ${status} when certgate tried to ${doing}: ${code(capped(thrown.message.replace(/ - https:.*/, ''), 200))}.`
    throw new CertgateError('github', said, remedyFor(status, thrown, permission))
  }
}

function remedyFor(status: number, thrown: Error, permission: string): string {
  if (status === 410) return 'Issues are turned off in this repository. Turn them on, or set `notify` to `none`.'
  if (status === 401) return 'The `token` is wrong or has expired.'
  if (isRateLimit(thrown)) return 'The rate limit is spent. Run it again later.'
  if (status === 403 || status === 404)
    return `Add \`${permission}\` to the \`permissions\` of the job. A fork's or Dependabot's token is read-only.`
  return status >= 500
    ? 'GitHub is failing or cannot be reached. Run it again later.'
    : 'Check the labels, assignees and reviewers in certgate.yml.'
}

export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call
  } catch (thrown) {
    if (statusOf(thrown) === 404) return undefined
    throw thrown
  }
}
