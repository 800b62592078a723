import { beforeAll, expect, test } from '@jest/globals'
import { scratchDir } from '../../support/cleanup.js'
import { Folder, type Files } from '../../support/folder.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { runAction, runCli, type ActionOptions } from '../../support/run.js'
import { certificate, stateWith } from './roots.js'

const STATE = stateWith(20)
const json = (text: string) => ({ files: { 'plan.json': text }, inputs: { 'plan-json': 'plan.json' } })
const tool = (script: string) => ({ files: { tool: script }, inputs: { tool: './tool' } })
// What the `remote` backend answers to `-out`.
const CANNOT_SAVE = `#!/bin/sh
[ "$1" = init ] && exit 0
echo '{"type":"diagnostic","diagnostic":{"severity":"error","summary":"Saving a generated plan is currently not supported"}}'
exit 1
`

const CASES: [string, { files?: Files } & ActionOptions, string, RegExp][] = [
  ['no binary', { env: { PATH: scratchDir() } }, 'tool-missing', /on the PATH.*setup-terraform/],
  ['a binary that cannot start', tool('#!/no/such/shell\n'), 'tool-missing', /could not be started.*interpreter/],
  ['a shim with no version', tool('#!/bin/sh\necho No version is set >&2\nexit 126\n'), 'init-failed', /No version is/],
  ['a tool that is killed', tool('#!/bin/sh\nkill -9 $$\n'), 'init-failed', /killed by SIGKILL/],
  ['a backend that cannot save plans', tool(CANNOT_SAVE), 'plan-failed', /cannot save a plan.*plan-json/],
  ['truncated JSON', json(STATE.slice(0, -9)), 'bad-input', /cut short.*show -json/],
  ['malformed JSON', json(STATE.replace(':', '=')), 'bad-input', /malformed.*show -json/],
  ['a binary plan', json('PK\x03\x04\x14\x00tfplan'), 'bad-input', /binary plan.*show -json/],
  [
    'a missing var file',
    { inputs: { tool: process.execPath, 'var-file': 'live.tfvars' } },
    'bad-input',
    /live\.tfvars.* does not exist.*relative to/,
  ],
  ['a wrong input', { inputs: { 'fail-on': 'warning' } }, 'bad-input', /fail-on.*block, warn, never/],
  [
    'a misspelt setting',
    { files: { '.github/certgate.yml': 'version: 1\nthresholds:\n  critcal: 3d\n' } },
    'bad-input',
    /line 3.*critcal.*Did you mean `critical`/,
  ],
]

let github: FakeGitHub
beforeAll(async () => {
  github = await FakeGitHub.start()
  const { files, inputs } = json(STATE)
  await runAction({ github, inputs, cwd: new Folder(scratchDir()).write(files).dir })
})

test.each(CASES)('%s gives its cause and remedy, and closes no issue', async (_, { files, ...step }, reason, words) => {
  const cwd = new Folder(scratchDir()).write({ 'main.tf': certificate(), ...files }).dir
  const { status, outputs, annotations, published } = await runAction({ cwd, github, ...step })
  expect(status).toBe(1)
  expect(outputs).toMatchObject({ verdict: 'error', 'failure-reason': reason, 'renewal-due': '' })
  expect(JSON.stringify(annotations)).toMatch(words)
  expect(published).not.toMatch(/^\s+at .*:\d+:\d+/m)
  expect(github.issues.map(({ state }) => state)).toEqual(['open'])
})

test('the JSON of an empty state has nothing to warn of, and closes no issue', async () => {
  const { files, inputs } = json('{"format_version":"1.0"}')
  const { outputs, stdout } = await runAction({ cwd: new Folder(scratchDir()).write(files).dir, github, inputs })
  expect(outputs.verdict).toBe('pass')
  expect(stdout).toContain('The state is empty')
  expect(github.issues.map(({ state }) => state)).toEqual(['open'])
})

test.each([
  [80, [], 0, 'pass'],
  [20, [], 0, 'warn'],
  [20, ['--fail-on', 'warn'], 1, 'warn'],
  [-2, [], 1, 'block'],
  [-2, ['--fail-on', 'never'], 0, 'block'],
  [80, ['--fail-on', 'never', '--now', 'tomorrow'], 2, 'error'],
])('with %d days left and %j the command exits with %d', async (days, flags, status, verdict) => {
  const cwd = new Folder(scratchDir()).write({ 'state.json': stateWith(days) }).dir
  github.clearRequests()
  const result = await runCli(['scan', '--plan-json', 'state.json', '--format', 'json', ...flags], { cwd, github })
  expect([result.status, result.report.verdict]).toEqual([status, verdict])
  expect(github.requests).toEqual([])
})
