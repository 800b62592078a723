import { BareRepository } from './bare-repository.js'
import { found, invalid } from './http.js'

export type Scope = 'issues' | 'pull-requests' | 'contents'
export type Permissions = Record<Scope, 'none' | 'read' | 'write'>

export interface Actor {
  /** One that ends in `[bot]` belongs to an installation token. */
  login: string
  permissions: Permissions
}

export interface Settings {
  owner: string
  name: string
  defaultBranch: string
  hasIssues: boolean
  /** The repository setting "Allow GitHub Actions to create and approve pull requests". */
  actionsMayOpenPulls: boolean
  /** Who can be assigned or asked to review. Default: anyone. */
  collaborators?: string[]
  /** The clock behind `created_at` and the like. */
  now: () => Date
}

export interface Comment {
  id: number
  author: string
  body: string
  createdAt: string
  updatedAt: string
}

export interface Issue {
  number: number
  author: string
  title: string
  body: string | null
  state: 'open' | 'closed'
  stateReason: string | null
  labels: string[]
  assignees: string[]
  locked: boolean
  comments: Comment[]
  createdAt: string
  updatedAt: string
  closedAt: string | null
  closedBy: string | null
}

export interface Pull extends Issue {
  head: string
  base: string
  /** Both follow their branches while the pull request is open. */
  headSha: string
  baseSha: string
  draft: boolean
  merged: boolean
  /** What its merge put on the base branch. */
  landed: string[]
  reviewers: string[]
  teamReviewers: string[]
}

export type IssueFields = Pick<Issue, 'title'> & Partial<Pick<Issue, 'body' | 'labels' | 'assignees'>>
export type PullFields = IssueFields & Pick<Pull, 'head' | 'base'> & { draft?: boolean }

export const ACTIONS_BOT = 'github-actions[bot]'
export const isBot = (login: string) => login.endsWith('[bot]')
export const isPull = (issue: Issue): issue is Pull => 'head' in issue

/** What GitHub holds for one repository, and the rules that bind a request and a test's own set-up alike. */
export class Store {
  readonly settings: Settings
  readonly bare: BareRepository
  /** Issues and pull requests share one sequence of numbers. */
  readonly issues: Issue[] = []
  url = ''
  #lastCommentId = 1000

  constructor(settings: Settings) {
    this.settings = settings
    this.bare = new BareRepository(settings.defaultBranch)
  }

  get fullName() {
    return `${this.settings.owner}/${this.settings.name}`
  }

  timestamp() {
    return `${this.settings.now().toISOString().slice(0, 19)}Z`
  }

  isCollaborator(login: string) {
    return this.settings.collaborators?.includes(login) ?? true
  }

  issue(number: number | string) {
    return found(this.issues.find((issue) => issue.number === Number(number)))
  }

  pull(number: number | string) {
    return found(this.issues.filter(isPull).find((pull) => pull.number === Number(number)))
  }

  openIssue(author: string, { title, body = null, labels = [], assignees = [] }: IssueFields) {
    if (title.trim() === '') throw invalid('Issue', { field: 'title', code: 'missing_field' })
    const issue: Issue = {
      number: this.issues.length + 1,
      author,
      title,
      body,
      state: 'open',
      stateReason: null,
      labels,
      assignees,
      locked: false,
      comments: [],
      createdAt: this.timestamp(),
      updatedAt: this.timestamp(),
      closedAt: null,
      closedBy: null,
    }
    this.issues.push(issue)
    return issue
  }

  openPull(author: string, { head, base, draft = false, ...fields }: PullFields): Pull {
    const tips = this.#tipsToOpen(head, base)
    const pull = { head, base, ...tips, draft, merged: false, landed: [], reviewers: [], teamReviewers: [] }
    return Object.assign(this.openIssue(author, fields), pull)
  }

  addComment(issue: Issue, author: string, body: string) {
    if (body.trim() === '') throw invalid('IssueComment', { field: 'body', message: 'Body cannot be blank' })
    issue.updatedAt = this.timestamp()
    const comment = { id: ++this.#lastCommentId, author, body, createdAt: issue.updatedAt, updatedAt: issue.updatedAt }
    issue.comments.push(comment)
    return comment
  }

  close(issue: Issue, by: string, reason = 'completed') {
    if (issue.state === 'closed') return
    const now = this.timestamp()
    const stateReason = isPull(issue) ? null : reason
    Object.assign(issue, { state: 'closed', stateReason, closedAt: now, closedBy: by, updatedAt: now })
  }

  reopen(issue: Issue) {
    if (issue.state === 'open') return
    if (isPull(issue)) {
      if (issue.merged) throw invalid('PullRequest', { field: 'state', message: 'state cannot be changed.' })
      Object.assign(issue, this.#tipsToOpen(issue.head, issue.base))
    }
    const updatedAt = this.timestamp()
    Object.assign(issue, { state: 'open', stateReason: 'reopened', closedAt: null, closedBy: null, updatedAt })
  }

  /** After any ref has moved. A pull request closes when its branch goes, or is reset to its base. */
  followBranches(by: string) {
    for (const pull of this.#openPulls()) {
      const [headSha, baseSha] = [this.bare.branch(pull.head), this.bare.branch(pull.base)]
      if (!headSha || !baseSha || this.bare.isAncestor(headSha, baseSha)) this.close(pull, by)
      else Object.assign(pull, { headSha, baseSha })
    }
  }

  #openPulls() {
    return this.issues.filter(isPull).filter((pull) => pull.state === 'open')
  }

  #tipsToOpen(head: string, base: string) {
    const [headSha, baseSha] = [this.bare.branch(head), this.bare.branch(base)]
    if (!headSha || !baseSha) throw invalid('PullRequest', { field: headSha ? 'base' : 'head', code: 'invalid' })
    if (this.#openPulls().some((pull) => pull.head === head && pull.base === base)) {
      throw invalid('PullRequest', { message: `A pull request already exists for ${this.settings.owner}:${head}.` })
    }
    if (this.bare.isAncestor(headSha, baseSha)) {
      throw invalid('PullRequest', { message: `No commits between ${base} and ${head}` })
    }
    return { headSha, baseSha }
  }
}
