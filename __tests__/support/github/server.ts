import { createServer, type IncomingMessage } from 'node:http'
import { text } from 'node:stream/consumers'
import { Refusal, unsupported, type Reply } from './http.js'
import { accountRoutes } from './routes/account.js'
import { contentRoutes } from './routes/contents.js'
import { gitDataRoutes } from './routes/git-data.js'
import { issueRoutes } from './routes/issues.js'
import { pullRoutes } from './routes/pulls.js'
import { demand } from './routes/route.js'
import type { Actor, Store } from './store.js'
import { validateBody } from './validation.js'

export interface RecordedRequest {
  method: string
  /** Decoded, and without the query. */
  path: string
  query: Record<string, string>
  body: ReturnType<typeof JSON.parse>
  status: number
}

export interface Fault {
  method?: string
  /** A string matches the end of the path. */
  path?: string | RegExp
  times: number
  /** With `after`, the request takes effect and only its answer is lost. */
  when: 'before' | 'after'
  reply: Reply
}

export interface Traffic {
  tokens: Map<string, Actor>
  faults: Fault[]
  requests: RecordedRequest[]
}

const ROUTES = [accountRoutes, issueRoutes, pullRoutes, contentRoutes, gitDataRoutes].flat().map((route) => {
  const pattern = route.on
    .replaceAll('.', '\\.')
    .replace('~', '/repos/(?<repository>[^/]+/[^/]+)')
    .replace(/\{\+(\w+)\}/g, '(?<$1>.*)')
    .replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')
  return { ...route, pattern: new RegExp(`^${pattern}$`) }
})

function dispatch(store: Store, { tokens }: Traffic, { headers }: IncomingMessage, url: URL, request: RecordedRequest) {
  const actor = tokens.get(headers.authorization?.replace(/^(token|bearer) /i, '') ?? '')
  if (!actor) throw new Refusal(401, 'Bad credentials')

  const line = `${request.method} ${request.path}`
  const route = ROUTES.find(({ pattern }) => pattern.test(line))
  if (!route) throw unsupported(line)
  const params = route.pattern.exec(line)?.groups ?? {}
  if ((params.repository ?? store.fullName) !== store.fullName) throw new Refusal(404, 'Not Found')
  const unknown = Object.keys(request.query).find((name) => !route.query?.includes(name))
  if (unknown !== undefined) throw unsupported(`the parameter "${unknown}" of ${line}`)

  if (route.needs) demand(actor, route.needs, request.method === 'GET' ? 'read' : 'write')
  if (typeof request.body === 'string') throw new Refusal(400, 'Problems parsing JSON')
  const body = request.body ?? {}
  if (route.schema) validateBody(route.schema, body)
  return route.answer({ store, actor, url, headers, params, body })
}

function takeFault({ faults }: Traffic, request: RecordedRequest) {
  const fault = faults.find(
    ({ method = request.method, path = '', times }) =>
      times > 0 &&
      method === request.method &&
      (typeof path === 'string' ? request.path.endsWith(path) : path.test(request.path)),
  )
  if (fault) fault.times -= 1
  return fault
}

function parsed(body: string) {
  try {
    return body === '' ? undefined : JSON.parse(body)
  } catch {
    return body
  }
}

function orRefusal(answer: () => Reply): Reply {
  try {
    return answer()
  } catch (error) {
    const refusal = error instanceof Refusal ? error : unsupported(`this request: ${String(error)}`)
    return { status: refusal.status, body: { message: refusal.message, errors: refusal.errors } }
  }
}

async function replyTo(store: Store, traffic: Traffic, incoming: IncomingMessage) {
  const url = new URL(incoming.url ?? '/', store.url)
  const request = {
    method: incoming.method ?? 'GET',
    path: decodeURIComponent(url.pathname),
    query: Object.fromEntries(url.searchParams),
    body: parsed(await text(incoming)),
    status: 0,
  }
  const answer = () => orRefusal(() => dispatch(store, traffic, incoming, url, request))
  const fault = takeFault(traffic, request)
  if (fault?.when === 'after') answer()
  const reply = fault?.reply ?? answer()
  traffic.requests.push({ ...request, status: reply.status })
  return reply
}

export function createApiServer(store: Store, traffic: Traffic) {
  return createServer((incoming, response) => {
    replyTo(store, traffic, incoming).then(
      ({ status, body, headers }) => {
        const raw = Buffer.isBuffer(body)
        const type = raw ? 'application/vnd.github.raw' : 'application/json'
        response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, ...headers })
        response.end(raw ? body : JSON.stringify(body))
      },
      (error) => response.destroy(error),
    )
  })
}
