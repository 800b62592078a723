import { identityOf, type TreeEntry } from '../bare-repository.js'
import { Refusal, created, found, ok, unsupported } from '../http.js'
import { gitCommitJson } from '../json.js'
import { ACTIONS_BOT, isBot, type Store } from '../store.js'
import { forbidden, type Call, type Route } from './route.js'

/** GitHub commits, and signs, for a bot that names no author or committer. */
const GITHUB = { name: 'GitHub', email: 'noreply@github.com' }

const refJson = (ref: string, sha: string) => ({ ref: `refs/${ref}`, object: { type: 'commit', sha } })

function existing(store: Store, sha: string, type: 'commit' | 'tree' | 'blob') {
  if (store.bare.resolve(sha, type) !== sha) throw new Refusal(422, `Object does not exist: no ${type} has SHA ${sha}`)
  return sha
}

function tipOf(store: Store, ref: string) {
  const sha = store.bare.resolve(`refs/${ref}`)
  if (!sha) throw new Refusal(422, 'Reference does not exist')
  return sha
}

function checkEntry({ store, actor, body }: Call, { path, mode, content, sha }: TreeEntry) {
  if (!path || !mode) throw new Refusal(422, 'Must supply a valid tree.path and tree.mode')
  if (path.split('/').some((part) => ['', '.', '..', '.git'].includes(part))) {
    throw new Refusal(422, 'tree.path contains a malformed path component')
  }
  if (mode === '040000' || mode === '160000') throw unsupported(`tree entries of mode ${mode}`)
  if ((content === undefined) === (sha === undefined))
    throw new Refusal(422, 'Must supply either tree.sha or tree.content')
  if (path.startsWith('.github/workflows/') && actor.login === ACTIONS_BOT) throw forbidden(actor)
  if (sha) existing(store, sha, 'blob')
  if (sha === null && !(body.base_tree && store.bare.list(body.base_tree, path).length > 0)) {
    throw new Refusal(422, 'GitRPC::BadObjectState')
  }
}

export const gitDataRoutes: Route[] = [
  {
    on: 'GET ~/git/ref/{+ref}',
    needs: 'contents',
    answer: ({ store, params: { ref } }) => ok(refJson(ref, found(store.bare.resolve(`refs/${ref}`)))),
  },
  {
    on: 'POST ~/git/refs',
    needs: 'contents',
    schema: 'git/create-ref',
    answer({ store, body }) {
      const ref = /^refs\/(.+\/.+)$/.exec(body.ref)?.[1]
      if (!ref) throw new Refusal(422, "Reference name must start with 'refs/' and have at least two slashes.")
      if (store.bare.resolve(body.ref)) throw new Refusal(422, 'Reference already exists')
      if (!store.bare.setRef(ref, existing(store, body.sha, 'commit')))
        throw new Refusal(422, 'Reference update failed')
      return created(refJson(ref, body.sha))
    },
  },
  {
    on: 'PATCH ~/git/refs/{+ref}',
    needs: 'contents',
    schema: 'git/update-ref',
    answer({ store, actor, params: { ref }, body }) {
      const forward = store.bare.isAncestor(tipOf(store, ref), existing(store, body.sha, 'commit'))
      if (!forward && !body.force) throw new Refusal(422, 'Update is not a fast forward')
      store.bare.setRef(ref, body.sha)
      store.followBranches(actor.login)
      return ok(refJson(ref, body.sha))
    },
  },
  {
    on: 'DELETE ~/git/refs/{+ref}',
    needs: 'contents',
    answer({ store, actor, params: { ref } }) {
      tipOf(store, ref)
      if (ref === `heads/${store.settings.defaultBranch}`) throw new Refusal(422, 'Cannot delete the default branch')
      store.bare.deleteRef(ref)
      store.followBranches(actor.login)
      return { status: 204 }
    },
  },
  {
    on: 'GET ~/git/commits/{sha}',
    needs: 'contents',
    answer({ store: { bare }, params: { sha } }) {
      // This call takes no branch name.
      if (bare.resolve(sha) !== sha) throw new Refusal(404, 'Not Found')
      return ok(gitCommitJson(bare.commits('-1', sha)[0]))
    },
  },
  {
    on: 'POST ~/git/commits',
    needs: 'contents',
    schema: 'git/create-commit',
    answer({ store, actor, body }) {
      const parents = (body.parents ?? []).map((sha: string) => existing(store, sha, 'commit'))
      const author = body.author ?? identityOf(actor.login)
      const signed = isBot(actor.login) && !body.author && !body.committer
      const committer = signed ? GITHUB : { ...author, ...body.committer }
      const sha = store.bare.writeCommit(existing(store, body.tree, 'tree'), parents, body.message, author, committer)
      return created(gitCommitJson(store.bare.commits('-1', sha)[0]))
    },
  },
  {
    on: 'POST ~/git/trees',
    needs: 'contents',
    schema: 'git/create-tree',
    answer(call) {
      const { store, body } = call
      const base = body.base_tree === undefined ? undefined : existing(store, body.base_tree, 'tree')
      for (const entry of body.tree) checkEntry(call, entry)
      const sha = store.bare.writeTree(base, body.tree)
      return created({ sha, tree: store.bare.list(sha), truncated: false })
    },
  },
]
