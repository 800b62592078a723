import { randomUUID } from 'node:crypto'
import { MAINTAINER } from '../git.js'
import { LOOPBACK, listen } from '../loopback.js'
import type { Repository } from '../repository.js'
import { identityOf } from './bare-repository.js'
import { found } from './http.js'
import { pullJson, repositoryJson } from './json.js'
import { createApiServer, type Fault, type RecordedRequest, type Traffic } from './server.js'
import { ACTIONS_BOT, Store, isPull, type IssueFields, type Permissions, type Settings } from './store.js'

export { ACTIONS_BOT }

type Options = Partial<Settings> & { permissions?: Partial<Permissions> }
type Matcher = Partial<Pick<Fault, 'method' | 'path' | 'times'>>

const EVERYTHING: Permissions = { issues: 'write', 'pull-requests': 'write', contents: 'write' }

const isRead = ({ method, path }: RecordedRequest) => method === 'GET' || path === '/graphql'

/** A stand-in for one repository on GitHub, with what a test needs to set the scene and to see what was done. */
export class FakeGitHub {
  /** The workflow's own GITHUB_TOKEN. */
  readonly token: string
  /** Those of `token`. These and `settings` can be changed at any time. */
  readonly permissions: Permissions
  readonly settings: Settings
  readonly #store: Store
  readonly #traffic: Traffic = { tokens: new Map(), faults: [], requests: [] }

  private constructor({ permissions, ...settings }: Options) {
    const defaults = { owner: 'acme', name: 'infra', defaultBranch: 'main', hasIssues: true, actionsMayOpenPulls: true }
    this.settings = { ...defaults, now: () => new Date(), ...settings }
    this.#store = new Store(this.settings)
    this.token = `ghs_${randomUUID()}`
    this.permissions = { ...EVERYTHING, ...permissions }
    this.#traffic.tokens.set(this.token, { login: ACTIONS_BOT, permissions: this.permissions })
  }

  static async start(options: Options = {}) {
    const github = new FakeGitHub(options)
    const { port } = await listen(createApiServer(github.#store, github.#traffic))
    github.#store.url = `http://${LOOPBACK}:${port}`
    return github
  }

  get url() {
    return this.#store.url
  }

  /** OWNER/NAME. */
  get repository() {
    return this.#store.fullName
  }

  /** The runner's variables that point here. */
  get env() {
    return {
      GITHUB_REPOSITORY: this.repository,
      GITHUB_SERVER_URL: this.url,
      GITHUB_API_URL: this.url,
      GITHUB_GRAPHQL_URL: `${this.url}/graphql`,
    }
  }

  /** An App's installation token for a login that ends in `[bot]`, else a personal one. */
  addToken(login: string, permissions: Partial<Permissions> = {}) {
    const token = `token_${randomUUID()}`
    this.#traffic.tokens.set(token, { login, permissions: { ...EVERYTHING, ...permissions } })
    return token
  }

  // What was asked

  get requests() {
    return [...this.#traffic.requests]
  }

  reads() {
    return this.requests.filter(isRead)
  }

  /** Every attempt, refused ones too. */
  writes() {
    return this.requests.filter((request) => !isRead(request))
  }

  clearRequests() {
    this.#traffic.requests.length = 0
  }

  // Faults

  failNext(options: Matcher & { status?: number; message?: string; when?: Fault['when'] } = {}) {
    const { status = 502, message = 'Server Error', when = 'before', ...matcher } = options
    this.#traffic.faults.push({ times: 1, ...matcher, when, reply: { status, body: { message } } })
  }

  rateLimitNext(options: Matcher & { status?: 403 | 429; retryAfter?: number; primary?: boolean } = {}) {
    const { status = 403, retryAfter = 1, primary = false, ...matcher } = options
    const reset = String(Math.ceil(Date.now() / 1000) + retryAfter)
    const headers: Record<string, string> = primary
      ? { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset }
      : { 'retry-after': String(retryAfter) }
    const message = primary ? 'API rate limit exceeded for installation.' : 'You have exceeded a secondary rate limit.'
    this.#traffic.faults.push({ times: 1, ...matcher, when: 'before', reply: { status, headers, body: { message } } })
  }

  // Issues and pull requests: live records, oldest first, closed ones included

  get issues() {
    return this.#store.issues.filter((issue) => !isPull(issue))
  }

  get pulls() {
    return this.#store.issues.filter(isPull)
  }

  addIssue({ author = MAINTAINER, ...fields }: Partial<IssueFields> & { author?: string } = {}) {
    return this.#store.openIssue(author, { title: 'An issue', ...fields })
  }

  /** A `head` that does not exist yet is made, with one commit. */
  addPull(options: Partial<IssueFields> & { author?: string; head?: string; base?: string } = {}) {
    const number = this.#store.issues.length + 1
    const { author = MAINTAINER, head = `change-${number}`, base = this.settings.defaultBranch, ...fields } = options
    if (!this.sha(head)) this.commit(head, { [`change-${number}.txt`]: 'A change\n' }, { author, from: base })
    return this.#store.openPull(author, { title: 'A change', head, base, ...fields })
  }

  addComment(number: number, body: string, author = MAINTAINER) {
    return this.#store.addComment(this.#store.issue(number), author, body)
  }

  close(number: number, { by = MAINTAINER, reason = 'completed' } = {}) {
    this.#store.close(this.#store.issue(number), by, reason)
  }

  reopen(number: number) {
    this.#store.reopen(this.#store.issue(number))
  }

  /** The commit that GitHub makes for `refs/pull/N/merge`, or for the merge queue. */
  testMerge(number: number) {
    const { bare } = this.#store
    const { baseSha, headSha } = this.#store.pull(number)
    const tree = bare.git('merge-tree', '--write-tree', baseSha, headSha)
    const sha = bare.writeCommit(tree, [baseSha, headSha], 'Test merge', identityOf(MAINTAINER))
    bare.setRef(`pull/${number}/merge`, sha)
    return sha
  }

  /** Returns the new tip of the base branch. */
  merge(number: number, { by = MAINTAINER, squash = false, rebase = false, deleteBranch = false } = {}) {
    const { bare } = this.#store
    const pull = this.#store.pull(number)
    if (pull.state !== 'open') throw new Error(`#${number} is closed.`)
    const steps = rebase ? bare.commits(`${pull.baseSha}..${pull.headSha}`).map((one) => one.sha) : [pull.headSha]
    let sha = pull.baseSha
    for (const step of steps) {
      const tree = bare.git('merge-tree', '--write-tree', pull.baseSha, step)
      sha = bare.writeCommit(tree, squash || rebase ? [sha] : [sha, step], `${pull.title} (#${number})`, identityOf(by))
      pull.landed.push(sha)
    }
    bare.setRef(`heads/${pull.base}`, sha)
    if (deleteBranch) bare.deleteRef(`heads/${pull.head}`)
    pull.merged = true
    this.#store.close(pull, by)
    this.#store.followBranches(by)
    return sha
  }

  /** For `runAction`. */
  pullRequestEvent(number: number) {
    const pull = pullJson(this.#store, this.#store.pull(number))
    return { name: 'pull_request', payload: { action: 'synchronize', number, pull_request: pull } }
  }

  /** What every event's payload says of the repository. */
  repositoryPayload() {
    return repositoryJson(this.#store)
  }

  // Git data

  branches() {
    return this.#store.bare.branches()
  }

  sha(revision = this.settings.defaultBranch) {
    return this.#store.bare.resolve(revision)
  }

  file(path: string, revision = this.settings.defaultBranch) {
    return this.#store.bare.read(`${revision}:${path}`)?.toString()
  }

  /** Any git command, in the bare repository. */
  git(...args: string[]) {
    return this.#store.bare.git(...args)
  }

  /** Commits `files` as a person would; `null` removes one. A new branch starts at `from`. */
  commit(
    branch: string,
    files: Record<string, string | null>,
    { author = MAINTAINER, message = 'Change', from = this.settings.defaultBranch } = {},
  ) {
    const { bare } = this.#store
    const parent = found(bare.branch(branch) ?? bare.resolve(from), `There is no ${from}.`)
    const entries = Object.entries(files).map(([path, content]) => ({ path, content: content ?? undefined }))
    const sha = bare.writeCommit(bare.writeTree(parent, entries), [parent], message, identityOf(author))
    bare.setRef(`heads/${branch}`, sha)
    this.#store.followBranches(author)
    return sha
  }

  /** Commits whatever is pending in the checkout and pushes it. Only the first push may rewrite a branch. */
  push(checkout: Repository, branch = checkout.git('branch', '--show-current')) {
    const first = checkout.git('remote') === ''
    if (first) checkout.git('remote', 'add', 'origin', this.#store.bare.dir)
    if (checkout.git('status', '--porcelain') !== '') checkout.commit()
    checkout.git('push', '--quiet', ...(first ? ['--force'] : []), 'origin', `HEAD:refs/heads/${branch}`)
    this.#store.followBranches(MAINTAINER)
    return checkout.git('rev-parse', 'HEAD')
  }

  /** Puts a checkout that has been pushed on `branch`, as it now is here. State and `.terraform` stay. */
  pull(checkout: Repository, branch = this.settings.defaultBranch) {
    checkout.git('fetch', '--quiet', '--prune', 'origin')
    checkout.git('checkout', '--quiet', '-B', branch, `origin/${branch}`)
    return checkout.git('rev-parse', 'HEAD')
  }
}
