import { posix } from 'node:path'
import type { BareRepository } from '../bare-repository.js'
import { found, ok } from '../http.js'
import { commitJson } from '../json.js'
import { PAGING, type Call, type Route } from './route.js'

const LARGEST_INLINE_FILE = 1024 * 1024

function entryJson({ path, type, sha, size }: ReturnType<BareRepository['list']>[number]) {
  return { type: type === 'tree' ? 'dir' : 'file', name: posix.basename(path), path, sha, size }
}

function contents({ store: { bare, settings }, url, headers, params: { path = '' } }: Call) {
  const ref = url.searchParams.get('ref') ?? settings.defaultBranch
  const commit = found(bare.resolve(ref), `No commit found for the ref ${ref}`)
  if (path === '') return ok(bare.list(commit).map(entryJson))

  const entry = found(bare.list(commit, path).find((each) => each.path === path))
  if (entry.type === 'tree') return ok(bare.list(commit, `${path}/`).map(entryJson))

  const bytes = found(bare.read(entry.sha))
  if (/[.+]raw\b/.test(headers.accept ?? '')) return ok(bytes)
  if (bytes.length > LARGEST_INLINE_FILE) return ok({ ...entryJson(entry), encoding: 'none', content: '' })
  return ok({ ...entryJson(entry), encoding: 'base64', content: bytes.toString('base64').replace(/.{1,60}/g, '$&\n') })
}

function compare({ store: { bare }, url, params }: Call) {
  const [base, head] = [found(bare.resolve(params.base)), found(bare.resolve(params.head))]
  const mergeBase = found(bare.mergeBase(base, head), `No common ancestor between ${params.base} and ${params.head}.`)
  const ahead = bare.commits(`${base}..${head}`)
  const behind = bare.commits(`${head}..${base}`)
  const statuses = behind.length > 0 ? ['behind', 'diverged'] : ['identical', 'ahead']
  const size = Number(url.searchParams.get('per_page') ?? 250)
  const start = (Number(url.searchParams.get('page') ?? 1) - 1) * size
  return ok({
    status: statuses[Math.sign(ahead.length)],
    ahead_by: ahead.length,
    behind_by: behind.length,
    total_commits: ahead.length,
    base_commit: commitJson(bare.commits('-1', base)[0]),
    merge_base_commit: commitJson(bare.commits('-1', mergeBase)[0]),
    commits: ahead.slice(start, start + size).map(commitJson),
    files: start === 0 ? bare.changedFiles(base, head).slice(0, 300) : [],
  })
}

export const contentRoutes: Route[] = [
  { on: 'GET ~/contents', needs: 'contents', query: ['ref'], answer: contents },
  { on: 'GET ~/contents/{+path}', needs: 'contents', query: ['ref'], answer: contents },
  { on: 'GET ~/compare/{+base}...{+head}', needs: 'contents', query: PAGING, answer: compare },
]
