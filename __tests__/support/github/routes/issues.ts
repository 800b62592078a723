import { Refusal, created, found, invalid, ok, page } from '../http.js'
import { commentJson, issueJson, labelJson } from '../json.js'
import { isPull, type Issue, type Store } from '../store.js'
import { LISTING, PAGING, demand, listed, type Call, type Route } from './route.js'

type Named = string | { name?: string; login?: string }

const names = (items: Named[] = []) => [
  ...new Set(items.map((item) => (typeof item === 'string' ? item : String(item.name ?? item.login)))),
]

function demandIssuesOn(store: Store) {
  if (!store.settings.hasIssues) throw new Refusal(410, 'Issues has been disabled in this repository.')
}

/** A pull request is reached through these same paths, under its own permission. */
function reach({ store, actor, params }: Call, access: 'read' | 'write', issue = store.issue(params.number)) {
  demand(actor, isPull(issue) ? 'pull-requests' : 'issues', access)
  if (!isPull(issue)) demandIssuesOn(store)
  return issue
}

function assignable(store: Store, assignees?: Named[]) {
  const logins = names(assignees)
  if (logins.every((login) => store.isCollaborator(login))) return logins
  throw invalid('Issue', { field: 'assignees', code: 'invalid' })
}

function matchesFilters({ searchParams }: URL, issue: Issue) {
  const labels = issue.labels.map((label) => label.toLowerCase())
  const wanted = searchParams.get('labels')?.toLowerCase().split(',').filter(Boolean) ?? []
  return (
    wanted.every((label) => labels.includes(label.trim())) &&
    (searchParams.get('creator') ?? issue.author) === issue.author
  )
}

export const issueRoutes: Route[] = [
  {
    on: 'GET ~/issues',
    needs: 'issues',
    query: [...LISTING, 'creator', 'labels'],
    answer({ store, url }) {
      const visible = store.issues.filter((issue) => store.settings.hasIssues || isPull(issue))
      const matching = listed(url, visible).filter((issue) => matchesFilters(url, issue))
      return page(url, matching, (issue) => issueJson(store, issue))
    },
  },
  {
    on: 'POST ~/issues',
    needs: 'issues',
    schema: 'issues/create',
    answer({ store, actor, body }) {
      demandIssuesOn(store)
      const lists = { labels: names(body.labels), assignees: assignable(store, body.assignees) }
      const issue = store.openIssue(actor.login, { title: String(body.title), body: body.body, ...lists })
      return created(issueJson(store, issue))
    },
  },
  { on: 'GET ~/issues/{number}', answer: (call) => ok(issueJson(call.store, reach(call, 'read'))) },
  {
    on: 'PATCH ~/issues/{number}',
    schema: 'issues/update',
    answer(call) {
      const { store, actor, body } = call
      const issue = reach(call, 'write')
      const assignees = body.assignees ? assignable(store, body.assignees) : issue.assignees
      if (body.state === 'open') store.reopen(issue)
      if (body.state === 'closed') store.close(issue, actor.login, body.state_reason ?? undefined)
      if (body.title) issue.title = String(body.title)
      if (body.body !== undefined) issue.body = body.body
      if (body.labels) issue.labels = names(body.labels)
      return ok(issueJson(store, Object.assign(issue, { assignees, updatedAt: store.timestamp() })))
    },
  },
  {
    on: 'POST ~/issues/{number}/labels',
    schema: 'issues/add-labels',
    answer(call) {
      const issue = reach(call, 'write')
      issue.labels = names([...issue.labels, ...(call.body.labels ?? [])])
      return ok(issue.labels.map(labelJson))
    },
  },
  {
    on: 'POST ~/issues/{number}/assignees',
    schema: 'issues/add-assignees',
    answer(call) {
      const issue = reach(call, 'write')
      // Unlike creating and updating, this call passes over whoever cannot be assigned.
      const added = names(call.body.assignees).filter((login) => call.store.isCollaborator(login))
      issue.assignees = names([...issue.assignees, ...added])
      return created(issueJson(call.store, issue))
    },
  },
  {
    on: 'GET ~/issues/{number}/comments',
    query: PAGING,
    answer(call) {
      const issue = reach(call, 'read')
      return page(call.url, issue.comments, (comment) => commentJson(call.store, issue, comment))
    },
  },
  {
    on: 'POST ~/issues/{number}/comments',
    schema: 'issues/create-comment',
    answer(call) {
      const issue = reach(call, 'write')
      if (issue.locked) throw new Refusal(403, 'Unable to create comment because issue is locked.')
      return created(commentJson(call.store, issue, call.store.addComment(issue, call.actor.login, call.body.body)))
    },
  },
  {
    on: 'PATCH ~/issues/comments/{id}',
    schema: 'issues/update-comment',
    answer(call) {
      const { store, params, body } = call
      const all = store.issues.flatMap((issue) => issue.comments.map((comment) => ({ issue, comment })))
      const { issue, comment } = found(all.find((each) => each.comment.id === Number(params.id)))
      reach(call, 'write', issue)
      return ok(commentJson(store, issue, Object.assign(comment, { body: body.body, updatedAt: store.timestamp() })))
    },
  },
]
