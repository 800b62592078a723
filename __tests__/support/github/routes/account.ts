import { ok, unsupported } from '../http.js'
import { repositoryJson, userJson } from '../json.js'
import { isBot } from '../store.js'
import { forbidden, type Route } from './route.js'

const VIEWER_QUERY = /^(query\w*)?\{viewer\{login\}\}$/

export const accountRoutes: Route[] = [
  {
    on: 'GET /user',
    answer({ actor }) {
      if (isBot(actor.login)) throw forbidden(actor)
      return ok(userJson(actor.login))
    },
  },
  {
    on: 'POST /graphql',
    answer({ actor, body }) {
      if (!VIEWER_QUERY.test(String(body.query).replace(/\s/g, ''))) throw unsupported('this GraphQL query')
      return ok({ data: { viewer: { login: actor.login } } })
    },
  },
  { on: 'GET ~', answer: ({ store }) => ok(repositoryJson(store)) },
]
