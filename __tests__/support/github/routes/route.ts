import type { IncomingHttpHeaders } from 'node:http'
import { Refusal, unsupported, type Reply } from '../http.js'
import { isBot, type Actor, type Issue, type Scope, type Store } from '../store.js'

export interface Call {
  store: Store
  actor: Actor
  url: URL
  headers: IncomingHttpHeaders
  params: Record<string, string>
  /** Already checked against the route's schema. */
  body: ReturnType<typeof JSON.parse>
}

export interface Route {
  /** A method and a path. `~` stands for /repos/OWNER/NAME, `{x}` for one segment and `{+x}` for any number. */
  on: string
  /** To read for a GET, else to write. */
  needs?: Scope
  schema?: string
  /** The parameters that it obeys. Any other is refused, lest a filter seem to work. */
  query?: string[]
  answer(call: Call): Reply
}

export const PAGING = ['page', 'per_page']
export const LISTING = [...PAGING, 'state', 'sort', 'direction']

export function forbidden({ login }: Actor) {
  return new Refusal(403, `Resource not accessible by ${isBot(login) ? 'integration' : 'personal access token'}`)
}

export function demand(actor: Actor, scope: Scope, access: 'read' | 'write') {
  const granted = actor.permissions[scope]
  if (granted !== 'write' && granted !== access) throw forbidden(actor)
}

/** Applies `state`, `sort` and `direction`. By default: the open ones, newest first. */
export function listed<T extends Issue>({ searchParams }: URL, issues: T[]) {
  const state = searchParams.get('state') ?? 'open'
  const sort = searchParams.get('sort') ?? 'created'
  if (!['open', 'closed', 'all'].includes(state)) throw unsupported(`state=${state}`)
  if (!['created', 'updated'].includes(sort)) throw unsupported(`sort=${sort}`)
  const chosen = issues.filter((issue) => state === 'all' || issue.state === state)
  if (sort === 'updated') chosen.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt))
  return searchParams.get('direction') === 'asc' ? chosen : chosen.reverse()
}
