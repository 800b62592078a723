import { Refusal, created, ok, page, unsupported } from '../http.js'
import { commitJson, pullJson, pullSummaryJson } from '../json.js'
import { ACTIONS_BOT, isPull, type Pull, type Store } from '../store.js'
import { LISTING, PAGING, listed, type Route } from './route.js'

function matchesFilters(store: Store, { searchParams }: URL, pull: Pull) {
  const head = searchParams.get('head')
  // GitHub wants `owner:branch`, and takes a bare branch name for no filter at all.
  const headMatches = !head?.includes(':') || head === `${store.settings.owner}:${pull.head}`
  return headMatches && (searchParams.get('base') ?? pull.base) === pull.base
}

export const pullRoutes: Route[] = [
  {
    on: 'GET ~/pulls',
    needs: 'pull-requests',
    query: [...LISTING, 'head', 'base'],
    answer({ store, url }) {
      const matching = listed(url, store.issues.filter(isPull)).filter((pull) => matchesFilters(store, url, pull))
      return page(url, matching, (pull) => pullSummaryJson(store, pull))
    },
  },
  {
    on: 'POST ~/pulls',
    needs: 'pull-requests',
    schema: 'pulls/create',
    answer({ store, actor, body }) {
      if (actor.login === ACTIONS_BOT && !store.settings.actionsMayOpenPulls) {
        throw new Refusal(403, 'GitHub Actions is not permitted to create or approve pull requests.')
      }
      const head = body.head.replace(`${store.settings.owner}:`, '')
      return created(pullJson(store, store.openPull(actor.login, { title: '', ...body, head })))
    },
  },
  {
    on: 'GET ~/pulls/{number}',
    needs: 'pull-requests',
    answer: ({ store, params }) => ok(pullJson(store, store.pull(params.number))),
  },
  {
    on: 'PATCH ~/pulls/{number}',
    needs: 'pull-requests',
    schema: 'pulls/update',
    answer({ store, actor, params, body }) {
      const pull = store.pull(params.number)
      const { title = pull.title, body: text = pull.body, base = pull.base } = body
      if (base !== pull.base) throw unsupported("changing a pull request's base")
      if (body.state === 'open') store.reopen(pull)
      if (body.state === 'closed') store.close(pull, actor.login)
      return ok(pullJson(store, Object.assign(pull, { title, body: text, updatedAt: store.timestamp() })))
    },
  },
  {
    on: 'GET ~/commits/{sha}/pulls',
    needs: 'pull-requests',
    query: PAGING,
    answer({ store, params: { sha }, url }) {
      if (store.bare.resolve(sha) !== sha) throw new Refusal(422, `No commit found for SHA: ${sha}`)
      const pulls = store.issues.filter(isPull).filter((pull) => pull.landed.includes(sha) || pull.headSha === sha)
      return page(url, pulls, (pull) => pullSummaryJson(store, pull))
    },
  },
  {
    on: 'GET ~/pulls/{number}/files',
    needs: 'pull-requests',
    query: PAGING,
    answer({ store, params, url }) {
      const { baseSha, headSha } = store.pull(params.number)
      return page(url, store.bare.changedFiles(baseSha, headSha).slice(0, 3000), (file) => ({
        ...file,
        // Each takes a process.
        patch: /\.tf$/.test(file.filename) ? store.bare.patch(baseSha, headSha, file.filename) : undefined,
      }))
    },
  },
  {
    on: 'GET ~/pulls/{number}/commits',
    needs: 'pull-requests',
    query: PAGING,
    answer({ store, params, url }) {
      const { baseSha, headSha } = store.pull(params.number)
      return page(url, store.bare.commits(`${baseSha}..${headSha}`).slice(0, 250), commitJson)
    },
  },
  {
    on: 'GET ~/pulls/{number}/requested_reviewers',
    needs: 'pull-requests',
    answer({ store, params }) {
      const pull = pullSummaryJson(store, store.pull(params.number))
      return ok({ users: pull.requested_reviewers, teams: pull.requested_teams })
    },
  },
  {
    on: 'POST ~/pulls/{number}/requested_reviewers',
    needs: 'pull-requests',
    schema: 'pulls/request-reviewers',
    answer({ store, actor, params, body: { reviewers = [], team_reviewers: teams = [] } }) {
      const pull = store.pull(params.number)
      if (reviewers.includes(pull.author))
        throw new Refusal(422, 'Review cannot be requested from pull request author.')
      if (!reviewers.every((login: string) => store.isCollaborator(login))) {
        throw new Refusal(422, 'Reviews may only be requested from collaborators.')
      }
      if (teams.length > 0 && actor.login === ACTIONS_BOT)
        throw new Refusal(422, "Could not resolve to a node with the global id of 'T_team'.")
      pull.reviewers = [...new Set([...pull.reviewers, ...reviewers])]
      pull.teamReviewers = [...new Set([...pull.teamReviewers, ...teams])]
      return created(pullSummaryJson(store, pull))
    },
  },
]
