import { describe, expect, test } from '@jest/globals'
import { daysFrom } from '../../support/certificates.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { runAction, runCli } from '../../support/run.js'
import { startWebhook } from '../../support/webhook.js'
import { issuedOn, startScene } from '../pull-request/scene.js'
import { HOST, stateWith } from '../scan/roots.js'

const START = '2030-01-01T00:00:00Z'

/** Its certificate is due on day 10, critical on day 33 and expired on day 41. */
async function scene(refusals: number[] = [], config = '') {
  const hook = await startWebhook(refusals)
  const folder = new Folder(scratchDir()).write({ 'state.json': stateWith(40, START), '.github/certgate.yml': config })
  const inputs = (day: number) => ({ 'plan-json': 'state.json', now: daysFrom(START, day).toISOString() })
  const env = { CERTGATE_WEBHOOK_URL: hook.url, XDG_CACHE_HOME: scratchDir() }
  async function cli(day: number, ...flags: string[]) {
    const given = Object.entries(inputs(day)).map(([name, value]) => `--${name}=${value}`)
    const result = await runCli(['scan', ...given, ...flags], { cwd: folder.dir, env })
    expect(result.stdout + result.stderr).not.toContain(hook.secret)
    return result
  }
  /** Each on a new runner. */
  async function action(day: number, github: FakeGitHub, more = {}) {
    github.clearRequests()
    const given = { ...inputs(day), 'webhook-url': hook.url, ...more }
    const result = await runAction({ cwd: folder.dir, github, inputs: given, env: { XDG_CACHE_HOME: scratchDir() } })
    expect(result.published.replace(`::add-mask::${hook.url}`, '')).not.toContain(hook.secret)
    return result
  }
  return { hook, folder, cli, action }
}

test('each turn for the worse is told once, with the issue as the only memory', async () => {
  const { hook, action } = await scene()
  const github = await FakeGitHub.start()
  const told = []
  for (const day of [0, 15, 15, 35, 36, 45]) {
    await action(day, github)
    if (day === 15 && hook.messages.length > 0)
      expect(hook.messages[0].text).toContain(
        `The certificate for ${HOST} is due for renewal, and expires on 2030-02-10`,
      )
    else if (day === 15) expect(github.writes()).toEqual([])
    told.push(hook.events())
  }
  expect(told).toEqual([[], ['due'], [], ['critical'], [], ['expired']])
})

test('a renewal pull request remembers, also once it is declined', async () => {
  const hook = await startWebhook()
  const { github, scan } = await startScene()
  const state = { web: issuedOn(0) }
  await scan(65, state, { 'webhook-url': hook.url })
  await scan(66, state, { 'webhook-url': hook.url })
  github.close(github.pulls[0].number)
  const { stdout } = await scan(67, state, { 'webhook-url': hook.url })
  expect(hook.events()).toEqual(['due'])
  expect(stdout).not.toContain('certgate-webhook')
})

test('without GitHub a file remembers, and the next certificate is news again', async () => {
  const { hook, folder, cli } = await scene()
  await cli(15)
  await cli(16)
  expect(hook.events()).toEqual(['due'])
  folder.write({ 'state.json': stateWith(100, START) })
  await cli(80)
  expect(hook.events()).toEqual(['due'])
})

test('the given plans of two roots, which go by one name, are each told once', async () => {
  const { hook, folder, cli } = await scene()
  const states = [stateWith(40, START), stateWith(41, START)]
  for (const state of [...states, ...states]) {
    folder.write({ 'state.json': state })
    await cli(15)
  }
  expect(hook.events()).toEqual(['due', 'due'])
})

test('a dry run, an inventory and a waived certificate send nothing', async () => {
  const waiver =
    'waivers: [{ rule: certificate-due, address: tls_self_signed_cert.web, reason: closing, until: 2030-01-20 }]'
  const { hook, folder, cli } = await scene([], waiver)
  await cli(15)
  expect((await cli(25, '--dry-run')).stdout).toContain('would tell the webhook of 1 event')
  const env = { CERTGATE_WEBHOOK_URL: hook.url }
  await runCli(['inventory', '--plan-json=state.json', '--now=2030-02-01'], { cwd: folder.dir, env })
  expect(hook.requests).toEqual([])
  await cli(25)
  expect(hook.events()).toEqual(['due'])
})

describe('a delivery that fails', () => {
  test('is tried again at once', async () => {
    const { hook, cli } = await scene([503])
    expect((await cli(15, '--format=json')).report.warnings).toBeUndefined()
    expect(hook.events()).toEqual(['due'])
  })

  test('is a warning, and the next run sends it', async () => {
    const { hook, action } = await scene([500, 429, 500])
    const github = await FakeGitHub.start()
    const { status, annotations } = await action(15, github)
    expect(status).toBe(0)
    expect(JSON.stringify(annotations)).toContain('it answered with status 500')
    expect([hook.requests.length, hook.events()]).toEqual([3, []])
    await action(16, github)
    expect(hook.events()).toEqual(['due'])
  })

  test('follows no redirect, and names a server that is down', async () => {
    const { hook, cli } = await scene([307])
    expect((await cli(15)).stdout).toContain('status 307')
    expect(hook.requests).toHaveLength(1)
    await hook.stop()
    expect(await cli(15)).toMatchObject({ status: 0, stdout: expect.stringContaining('(ECONNREFUSED)') })
  })
})

test('a login in the URL is sent as a header', async () => {
  const { hook, cli } = await scene()
  await cli(15, `--webhook-url=${hook.url.replace('//', '//bot:p%40ss@')}`)
  expect(hook.requests).toMatchObject([{ authorization: `Basic ${btoa('bot:p@ss')}` }])
})

test('a URL that is wrong, or is in certgate.yml, is refused and not shown', async () => {
  const { hook, folder, cli } = await scene()
  const wrong = await cli(15, `--webhook-url=${hook.url.replace('http://', '')}`)
  expect(wrong).toMatchObject({ status: 2, stdout: expect.stringContaining('`webhook-url` is not a URL') })
  folder.write({ '.github/certgate.yml': `webhook-url: ${hook.url}` })
  expect(await cli(15)).toMatchObject({ status: 2, stdout: expect.stringContaining('cannot be set in this file') })
  expect(hook.requests).toEqual([])
})
