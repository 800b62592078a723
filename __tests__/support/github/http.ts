/** Thrown by a route to answer as GitHub does when it says no. */
export class Refusal extends Error {
  readonly status: number
  readonly errors?: object[]

  constructor(status: number, message: string, errors?: object[]) {
    super(message)
    this.status = status
    this.errors = errors
  }
}

export interface Reply {
  status: number
  /** Sent as JSON, unless it is a Buffer. */
  body?: unknown
  headers?: Record<string, string>
}

export const ok = (body: unknown): Reply => ({ status: 200, body })
export const created = (body: unknown): Reply => ({ status: 201, body })

export function invalid(resource: string, detail: { field?: string; code?: string; message?: string }) {
  return new Refusal(422, 'Validation Failed', [{ resource, code: 'custom', ...detail }])
}

/** Not a 404, which would read as "absent", nor a 5xx, which would be retried. */
export function unsupported(what: string) {
  return new Refusal(400, `The stand-in for GitHub does not support ${what}.`)
}

export function found<T>(value: T | undefined, message = 'Not Found') {
  if (value === undefined) throw new Refusal(404, message)
  return value
}

export function page<T>(url: URL, items: T[], present: (item: T) => unknown): Reply {
  const size = Math.min(Number(url.searchParams.get('per_page')) || 30, 100)
  const number = Number(url.searchParams.get('page')) || 1
  const last = Math.ceil(items.length / size)
  const targets = {
    ...(number > 1 && { prev: number - 1, first: 1 }),
    ...(number < last && { next: number + 1, last }),
  }
  const links = Object.entries(targets).map(([relation, target]) => {
    const link = new URL(url)
    link.searchParams.set('page', String(target))
    return `<${link}>; rel="${relation}"`
  })
  const body = items.slice((number - 1) * size, number * size).map((item) => present(item))
  return { status: 200, body, headers: links.length > 0 ? { link: links.join(', ') } : {} }
}
