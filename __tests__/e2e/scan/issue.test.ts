import { expect, test } from '@jest/globals'
import { daysFrom } from '../../support/certificates.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { ACTIONS_BOT, FakeGitHub } from '../../support/github/fake-github.js'
import { runAction, runCli, type ActionOptions } from '../../support/run.js'
import { stateWith } from './roots.js'

const START = '2030-01-01T00:00:00Z'
// As it stands in users' issues. Never change it: add a later version beside it.
const MARKER_V1 =
  '<!-- certgate:v1 key=6868f0518718 data=eyJzZWVuIjpbImQwMTIxYjIyNWM3ZCJdLCJhdHRlbXB0cyI6W10sImxpbmVzIjpbXSwic3ViamVjdHMiOltdLCJ3aXRoZHJhd24iOmZhbHNlfQ -->'

/** A state whose certificate has 20 days left on day 0, and a scan of it on any day. */
async function scene(options: Parameters<typeof FakeGitHub.start>[0] = {}, config = '') {
  const github = await FakeGitHub.start(options)
  const folder = new Folder(scratchDir()).write({ 'state.json': stateWith(20, START), '.github/certgate.yml': config })
  function night(day = 0, more: ActionOptions['inputs'] = {}) {
    github.clearRequests()
    const inputs = { 'plan-json': 'state.json', now: daysFrom(START, day).toISOString(), ...more }
    return runAction({ cwd: folder.dir, github, inputs })
  }
  const renew = () => folder.write({ 'state.json': stateWith(100, START) })
  return { github, night, renew, folder }
}

test('the issue is edited silently as days pass, with one comment each time things get worse', async () => {
  const { github, night } = await scene()
  await night()
  const [issue] = github.issues
  await night(5)
  expect(issue).toMatchObject({ body: expect.stringContaining('15 days'), comments: [] })
  await night(15)
  await night(16)
  expect(issue.comments.map(({ body }) => body)).toEqual([expect.stringMatching(/critical.*5 days/)])
  await night(25)
  expect(issue.comments.map(({ body }) => body)).toEqual([expect.anything(), expect.stringContaining('expired')])
  expect(github.issues).toHaveLength(1)
})

test('the same issue is reopened, after a person closes it and when the next certificate is due', async () => {
  const { github, night, renew } = await scene()
  const states = () => github.issues.map(({ state }) => state)
  await night()
  github.close(1)
  await night()
  expect(states()).toEqual(['open'])
  renew()
  await night(15)
  expect(states()).toEqual(['closed'])
  await night(80)
  expect(states()).toEqual(['open'])
  expect(github.issues[0].body).not.toContain('Resolved')
})

test('the next certificate falling due is announced on an issue that never closed', async () => {
  const { github, night, renew } = await scene()
  await night()
  renew()
  await night(80)
  expect(github.issues[0].comments).toHaveLength(1)
})

test('it has the configured labels and assignees', async () => {
  const { github, night } = await scene({}, 'labels: [tls, ops]\nassignees: "@maintainer"\n')
  await night()
  expect(github.issues).toMatchObject([{ labels: ['tls', 'ops'], assignees: ['maintainer'] }])
})

test('an assignee who has left keeps neither it from being opened, nor the others from being assigned', async () => {
  const { github, night } = await scene({ collaborators: ['stays'] }, 'assignees: [left, stays, acme/platform]\n')
  expect((await night()).stdout).toMatch(/refused the assignees `left`[^]*mentions `acme\/platform`/)
  expect(github.issues).toMatchObject([
    { labels: ['certgate'], assignees: ['stays'], comments: [{ body: expect.stringContaining('@acme/platform') }] },
  ])
})

test('the present assignees get it when it gets worse, and alone when it is reopened', async () => {
  const { github, night, folder } = await scene({}, 'assignees: [first]\n')
  await night()
  folder.write({ '.github/certgate.yml': 'assignees: [second]\n' })
  await night(15)
  expect(github.issues).toMatchObject([{ assignees: ['first', 'second'] }])
  github.close(1)
  folder.write({ '.github/certgate.yml': 'assignees: [Second, third]\n' })
  await night(15)
  expect(github.issues).toMatchObject([{ state: 'open', assignees: ['second', 'third'] }])
})

test.each(['open', 'closed'])('a locked issue that is %s gives way to a new one', async (state) => {
  const { github, night } = await scene()
  await night()
  if (state === 'closed') github.close(1)
  github.issues[0].locked = true
  await night(1)
  await night(15)
  expect(github.issues).toMatchObject([
    { state: 'closed', comments: [] },
    { state: 'open', comments: [{ body: expect.stringContaining('5 days') }] },
  ])
})

test.each([
  ['Repository was archived so is read-only.', 'Unarchive it'],
  ['Resource protected by organization SAML enforcement.', 'single sign-on'],
])('a refusal names its cause, and blames no permission: %s', async (message, remedy) => {
  const { github, night } = await scene()
  github.failNext({ method: 'POST', path: '/issues', status: 403, message })
  const { failure } = (await night()).report
  expect(failure.remedy).toContain(remedy)
  expect(failure.remedy).not.toContain('permissions')
})

test('a marker of version 1 is still read, on a later page, and only from our own author', async () => {
  const body = `${MARKER_V1}\nAn earlier report.`
  const { github, night } = await scene()
  const forged = github.addIssue({ author: 'stranger', body })
  const ours = github.addIssue({ author: ACTIONS_BOT, body })
  for (let count = 0; count < 110; count++) github.addIssue({ author: ACTIONS_BOT })
  expect((await night()).outputs['issue-number']).toBe(String(ours.number))
  // No comment: the marker remembers that this certificate was announced.
  expect(ours).toMatchObject({ body: expect.stringContaining('20 days'), comments: [] })
  expect(forged.body).toBe(body)
})

test("a stranger's copy of the marker does not stand in for the issue", async () => {
  const { github, night } = await scene()
  github.addIssue({ author: 'stranger', body: `${MARKER_V1}\nNothing to see.` })
  await night()
  expect(github.issues.map(({ author }) => author)).toEqual(['stranger', ACTIONS_BOT])
})

test('a personal token finds its own issue again, and does not guess its name under a rate limit', async () => {
  const { github, night } = await scene()
  const token = github.addToken('maintainer')
  await night(0, { token })
  await night(0, { token })
  expect(github.writes()).toEqual([])
  github.rateLimitNext({ path: '/user', retryAfter: 3600 })
  expect((await night(0, { token })).report.failure.remedy).toContain('rate limit')
  expect(github.issues).toHaveLength(1)
})

test('a dry run says what it would post, and writes nothing', async () => {
  const { github, night } = await scene()
  expect((await night(0, { 'dry-run': true })).stdout).toContain('would open the issue')
  expect(github.writes()).toEqual([])
})

test.each([
  ['a missing permission', { permissions: { issues: 'read' } } as const, 'Add `issues: write`'],
  ['having issues turned off', { hasIssues: false }, 'Issues are turned off'],
])('%s fails the step with its remedy, and the certificate is still reported', async (_, options, remedy) => {
  const { status, outputs, report } = await (await scene(options)).night()
  expect(status).toBe(1)
  expect(outputs).toMatchObject({ 'failure-reason': 'github', 'renewal-due': 'true' })
  expect(report.failure.remedy).toContain(remedy)
})

test.each(['before', 'after'] as const)(
  'a 5xx %s a write takes effect makes one issue and one comment',
  async (when) => {
    const { github, night } = await scene()
    github.failNext({ method: 'POST', path: '/issues', when })
    expect((await night()).outputs).toMatchObject({ verdict: 'warn', 'issue-number': '1' })
    github.failNext({ method: 'POST', path: '/comments', when })
    github.failNext({ method: 'PATCH', when })
    expect((await night(15)).status).toBe(0)
    expect(github.issues).toMatchObject([{ body: expect.stringContaining('5 days'), comments: [{}] }])
  },
)

test('both kinds of rate limit are waited out', async () => {
  const { github, night } = await scene()
  github.rateLimitNext({ method: 'GET', path: '/issues', primary: true })
  github.rateLimitNext({ method: 'POST', path: '/issues', status: 429 })
  expect((await night()).status).toBe(0)
  expect(github.issues).toHaveLength(1)
})

// Its bundle loads GitHub's client, and the YAML parser, in a way of its own.
test('the command opens the issue too', async () => {
  const github = await FakeGitHub.start()
  const files = { 'state.json': stateWith(20, START), '.github/certgate.yml': 'notify: issue' }
  const cwd = new Folder(scratchDir()).write(files).dir
  await runCli(['scan', '--plan-json', 'state.json', '--now', START, '--github'], { cwd, github })
  expect(github.issues).toMatchObject([{ body: expect.stringContaining('20 days') }])
})
