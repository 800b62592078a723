import { getOctokit } from '@actions/github'
import { describe, expect, test } from '@jest/globals'
import { Repository } from '../../../support/repository.js'
import { ACTIONS_BOT, FakeGitHub } from '../../../support/github/fake-github.js'

const repo = { owner: 'acme', repo: 'infra' }

async function start(options?: Parameters<typeof FakeGitHub.start>[0]) {
  const github = await FakeGitHub.start(options)
  const clientOf = (token: string) => getOctokit(token, { baseUrl: github.url })
  const octokit = clientOf(github.token)
  return { github, clientOf, octokit, ...octokit.rest }
}

function refused(request: Promise<unknown>, status: number, message = '') {
  return expect(request).rejects.toMatchObject({ status, message: expect.stringContaining(message) })
}

describe('the stand-in for GitHub', () => {
  test('pages by 30, and by 100 at most', async () => {
    const { github, octokit, issues } = await start()
    const list = { ...repo, issue_number: github.addIssue().number }
    for (let n = 0; n < 150; n++) github.addComment(1, `Comment ${n}`)

    expect((await issues.listComments(list)).data).toHaveLength(30)
    expect((await issues.listComments({ ...list, per_page: 500 })).data).toHaveLength(100)
    expect((await octokit.paginate(issues.listComments, list)).at(-1)?.body).toBe('Comment 149')
    expect(github.reads()).toHaveLength(7)
  })

  test('lists open issues and pull requests together, and filters them', async () => {
    const { github, issues } = await start()
    github.addIssue({ author: ACTIONS_BOT, labels: ['tls'] })
    github.close(github.addIssue({ labels: ['tls'] }).number)
    github.addPull()
    const numbers = async (filter = {}) => (await issues.listForRepo({ ...repo, ...filter })).data.map((i) => i.number)

    expect(await numbers()).toEqual([3, 1])
    expect(await numbers({ state: 'all', labels: 'tls' })).toEqual([2, 1])
    expect(await numbers({ creator: ACTIONS_BOT })).toEqual([1])
    await refused(numbers({ milestone: '1' }), 400, 'does not support')
  })

  test('refuses what is too long, misspelt or outside the schema', async () => {
    const { github, issues } = await start()
    await issues.create({ ...repo, title: 't'.repeat(256), body: 'b'.repeat(65_536) })
    const first = { ...repo, issue_number: 1 }

    await refused(issues.create({ ...repo, title: 't'.repeat(257) }), 422, 'title is too long')
    await refused(issues.createComment({ ...first, body: 'b'.repeat(65_537) }), 422, 'body is too long')
    await refused(issues.update({ ...first, lables: ['tls'] }), 422, 'lables')
    await refused(issues.update({ ...first, state: 'shut' as 'closed' }), 422, 'body/state')
    await issues.update({ ...first, state: 'closed', state_reason: null, milestone: null })
    expect(github.issues).toMatchObject([{ state: 'closed', closedBy: ACTIONS_BOT, comments: [] }])
  })

  test('keeps labels, assignees, reviewers and edits', async () => {
    const { github, issues, pulls } = await start({ collaborators: ['ana'] })
    const pull = github.addPull({ labels: ['tls'] })
    const first = { ...repo, issue_number: 1 }

    await issues.addLabels({ ...first, labels: ['tls', 'renewal'] })
    await issues.addAssignees({ ...first, assignees: ['ana', 'stranger'] })
    await pulls.requestReviewers({ ...repo, pull_number: 1, reviewers: ['ana'] })
    await pulls.update({ ...repo, pull_number: 1, body: 'Edited' })
    const { data: comment } = await issues.createComment({ ...first, body: 'Before' })
    await issues.updateComment({ ...repo, comment_id: comment.id, body: 'After' })

    expect(pull).toMatchObject({ labels: ['tls', 'renewal'], assignees: ['ana'], reviewers: ['ana'], body: 'Edited' })
    expect(pull.comments).toMatchObject([{ author: ACTIONS_BOT, body: 'After' }])
    await refused(issues.create({ ...repo, title: 'Due', assignees: ['stranger'] }), 422)
    await refused(pulls.requestReviewers({ ...repo, pull_number: 1, reviewers: ['stranger'] }), 422)
  })

  test("enforces the token's permissions and the repository's settings", async () => {
    const { github, issues, pulls, repos } = await start({ permissions: { 'pull-requests': 'read', contents: 'none' } })
    const comment = { ...repo, issue_number: github.addPull().number, body: 'Hello' }
    await refused(issues.createComment(comment), 403, 'Resource not accessible by integration')
    await refused(repos.getContent({ ...repo, path: 'README.md' }), 403)

    github.permissions['pull-requests'] = 'write'
    Object.assign(github.settings, { hasIssues: false, actionsMayOpenPulls: false })
    await issues.createComment(comment)
    expect((await repos.get(repo)).data).toMatchObject({ default_branch: 'main', has_issues: false })
    await refused(issues.create({ ...repo, title: 'Due' }), 410)
    await refused(pulls.create({ ...repo, title: 'Renew', head: 'x', base: 'main' }), 403, 'not permitted to create')
  })

  test('tells an installation token from a personal one', async () => {
    const { github, clientOf, octokit, users } = await start()
    await refused(users.getAuthenticated(), 403)
    await refused(clientOf('wrong').rest.repos.get(repo), 401)
    expect(await octokit.graphql('query { viewer { login } }')).toEqual({ viewer: { login: ACTIONS_BOT } })
    expect((await clientOf(github.addToken('ana')).rest.users.getAuthenticated()).data.login).toBe('ana')
    expect(github.writes()).toEqual([])
  })

  test('fails on demand, before or after taking effect', async () => {
    const { github, issues } = await start()
    github.failNext({ method: 'POST', path: '/issues' })
    github.failNext({ method: 'POST', path: '/issues', status: 504, when: 'after' })
    github.rateLimitNext({ method: 'GET', status: 429, retryAfter: 7 })

    await refused(issues.create({ ...repo, title: 'Lost' }), 502)
    await refused(issues.create({ ...repo, title: 'Kept' }), 504)
    await expect(issues.listForRepo(repo)).rejects.toMatchObject({ response: { headers: { 'retry-after': '7' } } })
    expect((await issues.listForRepo(repo)).data).toMatchObject([{ title: 'Kept' }])
    expect(github.writes().map(({ body }) => body.title)).toEqual(['Lost', 'Kept'])
  })

  test('carries a commit made through the API to a checkout, by way of a pull request', async () => {
    const { github, git, pulls, repos } = await start()
    const checkout = new Repository({ 'main.tf': '# root\n', 'old.txt': 'old\n' })
    const base = github.push(checkout)
    const branch = 'certgate/renew'
    const open = () => pulls.create({ ...repo, title: 'Renew', head: branch, base: 'main' })

    await git.createRef({ ...repo, ref: `refs/heads/${branch}`, sha: base })
    await refused(open(), 422, 'No commits between')
    const { data: parent } = await git.getCommit({ ...repo, commit_sha: base })
    const entries = [
      { path: 'requests/web.yml', mode: '100644' as const, content: 'version: 1\n' },
      { path: 'old.txt', mode: '100644' as const, sha: null },
    ]
    const { data: tree } = await git.createTree({ ...repo, base_tree: parent.tree.sha, tree: entries })
    const { data: commit } = await git.createCommit({ ...repo, message: 'Renew', tree: tree.sha, parents: [base] })
    await git.updateRef({ ...repo, ref: `heads/${branch}`, sha: commit.sha })
    await refused(git.updateRef({ ...repo, ref: `heads/${branch}`, sha: base }), 422, 'not a fast forward')
    await open()
    await refused(open(), 422, 'already exists')

    github.commit(branch, { 'note.txt': 'Mine\n' }, { author: 'ana' })
    const { data: compared } = await repos.compareCommitsWithBasehead({ ...repo, basehead: `main...${branch}` })
    expect(compared).toMatchObject({ status: 'ahead', ahead_by: 2 })
    expect(compared.commits).toMatchObject([{ author: { login: ACTIONS_BOT } }, { author: { login: 'ana' } }])
    expect((await pulls.listCommits({ ...repo, pull_number: 1 })).data).toEqual(compared.commits)
    expect((await pulls.listFiles({ ...repo, pull_number: 1 })).data).toEqual([
      { filename: 'note.txt', status: 'added' },
      { filename: 'old.txt', status: 'removed' },
      { filename: 'requests/web.yml', status: 'added' },
    ])
    await refused(repos.getContent({ ...repo, path: 'requests/web.yml' }), 404)
    const content = async (path: string, more = {}) => (await repos.getContent({ ...repo, path, ...more })).data
    expect(await content('requests', { ref: branch })).toMatchObject([{ name: 'web.yml', type: 'file' }])

    github.merge(1)
    github.pull(checkout)
    expect(await content('requests/web.yml')).toMatchObject({ content: `${btoa('version: 1\n')}\n` })
    expect(await content('requests/web.yml', { mediaType: { format: 'raw' } })).toBe('version: 1\n')
    expect(checkout.git('ls-files').split('\n')).toEqual(['main.tf', 'note.txt', 'requests/web.yml'])
    expect((await pulls.list({ ...repo, state: 'all', head: `acme:${branch}` })).data).toMatchObject([
      { state: 'closed', merged_at: expect.any(String) },
    ])
  })

  test('closes a pull request whose branch is deleted or reset to its base', async () => {
    const { github, git } = await start()
    const [deleted, reset] = [github.addPull(), github.addPull()]
    const { data: main } = await git.getRef({ ...repo, ref: 'heads/main' })

    await git.deleteRef({ ...repo, ref: `heads/${deleted.head}` })
    await git.updateRef({ ...repo, ref: `heads/${reset.head}`, sha: main.object.sha, force: true })
    expect(github.pulls).toMatchObject([{ state: 'closed' }, { state: 'closed' }])
    expect(github.branches()).toEqual([reset.head, 'main'])
  })
})
