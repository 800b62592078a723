// The store's records in the shapes that GitHub's REST API gives them.
import type { Commit, Identity } from './bare-repository.js'
import { isBot, isPull, type Comment, type Issue, type Pull, type Store } from './store.js'

const webUrl = (store: Store, path: string) => `${store.url}/${store.fullName}${path}`
const issueUrl = (store: Store, issue: Issue) => webUrl(store, `/${isPull(issue) ? 'pull' : 'issues'}/${issue.number}`)

export const userJson = (login: string) => ({ login, type: isBot(login) ? 'Bot' : 'User' })
export const labelJson = (name: string) => ({ name })

export function repositoryJson(store: Store) {
  const { owner, name, defaultBranch, hasIssues } = store.settings
  return {
    name,
    full_name: store.fullName,
    owner: { login: owner, type: 'Organization' },
    html_url: webUrl(store, ''),
    default_branch: defaultBranch,
    has_issues: hasIssues,
    has_pull_requests: true,
  }
}

function commonJson(store: Store, issue: Issue) {
  return {
    number: issue.number,
    html_url: issueUrl(store, issue),
    title: issue.title,
    body: issue.body || null,
    user: userJson(issue.author),
    state: issue.state,
    locked: issue.locked,
    labels: issue.labels.map(labelJson),
    assignees: issue.assignees.map(userJson),
    created_at: issue.createdAt,
    updated_at: issue.updatedAt,
    closed_at: issue.closedAt,
  }
}

const mergedAt = (pull: Pull) => (pull.merged ? pull.closedAt : null)

export function issueJson(store: Store, issue: Issue) {
  return {
    ...commonJson(store, issue),
    state_reason: issue.stateReason,
    closed_by: issue.closedBy && userJson(issue.closedBy),
    comments: issue.comments.length,
    ...(isPull(issue) && { pull_request: { html_url: issueUrl(store, issue), merged_at: mergedAt(issue) } }),
  }
}

/** As in a list, which lacks `merged`. */
export function pullSummaryJson(store: Store, pull: Pull) {
  const repo = repositoryJson(store)
  const side = (ref: string, sha: string) => ({ ref, sha, label: `${store.settings.owner}:${ref}`, repo })
  return {
    ...commonJson(store, pull),
    head: side(pull.head, pull.headSha),
    base: side(pull.base, pull.baseSha),
    draft: pull.draft,
    merged_at: mergedAt(pull),
    merge_commit_sha: pull.landed.at(-1) ?? null,
    requested_reviewers: pull.reviewers.map(userJson),
    requested_teams: pull.teamReviewers.map((slug) => ({ slug })),
  }
}

export function pullJson(store: Store, pull: Pull) {
  const commits = store.bare.commits(`${pull.baseSha}..${pull.headSha}`).length
  return { ...pullSummaryJson(store, pull), merged: pull.merged, commits }
}

export function commentJson(store: Store, issue: Issue, comment: Comment) {
  return {
    id: comment.id,
    html_url: `${issueUrl(store, issue)}#issuecomment-${comment.id}`,
    body: comment.body,
    user: userJson(comment.author),
    created_at: comment.createdAt,
    updated_at: comment.updatedAt,
  }
}

export function gitCommitJson({ sha, tree, parents, author, committer, message }: Commit) {
  return { sha, author, committer, message, tree: { sha: tree }, parents: parents.map((parent) => ({ sha: parent })) }
}

/** GitHub finds the account by the commit's e-mail address, and gives null when it knows none. */
function accountOf({ email }: Identity) {
  if (email === 'noreply@github.com') return userJson('web-flow')
  const login = /^(?:\d+\+)?(.+)@users\.noreply\.github\.com$/.exec(email)?.[1]
  return login === undefined ? null : userJson(login)
}

export function commitJson(record: Commit) {
  const { sha, parents, ...commit } = gitCommitJson(record)
  return { sha, parents, commit, author: accountOf(record.author), committer: accountOf(record.committer) }
}
