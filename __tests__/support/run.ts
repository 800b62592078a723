// Drives the bundles in dist/, not the sources: `npm test` rebuilds them first.
import { existsSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { parse } from 'yaml'
import { startChild } from './child.js'
import { scratchDir } from './cleanup.js'
import { V8_FLAGS, type Environment } from './environment.js'
import { Folder } from './folder.js'
import { resolveRevision } from './git.js'
import { FakeGitHub } from './github/fake-github.js'
import { parseCommands, parseOutputs } from './runner-protocol.js'
import { PROJECT_ROOT, tools } from './tools.js'

interface RunOptions {
  /** The workspace. Default: an empty folder. */
  cwd?: string
  github?: FakeGitHub
  env?: Environment
}

export interface ActionOptions extends RunOptions {
  /** A list becomes one item a line. */
  inputs?: Record<string, string | number | boolean | string[]>
  /** Default: `schedule`. */
  event?: { name: string; payload?: ReturnType<typeof JSON.parse> }
  /** The leg's `matrix` context. */
  matrix?: object
}

type Step = Required<Omit<ActionOptions, 'matrix'>> & Pick<ActionOptions, 'matrix'>

const FILE_COMMANDS = ['GITHUB_OUTPUT', 'GITHUB_STEP_SUMMARY', 'GITHUB_ENV', 'GITHUB_PATH', 'GITHUB_STATE']
const ANNOTATIONS = ['error', 'warning', 'notice']

function refVariables({ github, event: { name, payload = {} } }: Step) {
  const pull = name === 'pull_request' ? payload.pull_request : undefined
  const branch = payload.merge_group?.head_ref ?? payload.ref ?? `refs/heads/${github.settings.defaultBranch}`
  const ref = pull ? `refs/pull/${pull.number}/merge` : branch
  return {
    GITHUB_REF: ref,
    GITHUB_REF_NAME: ref.replace(/^refs\/\w+\//, ''),
    GITHUB_BASE_REF: pull?.base?.ref ?? '',
    GITHUB_HEAD_REF: pull?.head?.ref ?? '',
  }
}

function runnerVariables(step: Step, files: Folder): Environment {
  const { cwd, github, event } = step
  const payload = { repository: github.repositoryPayload(), ...event.payload }
  files.write({ 'event.json': JSON.stringify(payload), ...Object.fromEntries(FILE_COMMANDS.map((name) => [name, ''])) })
  return {
    ...github.env,
    ...refVariables(step),
    ...Object.fromEntries(FILE_COMMANDS.map((name) => [name, files.path(name)])),
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_ACTION: 'certgate',
    GITHUB_ACTOR: 'maintainer',
    GITHUB_EVENT_NAME: event.name,
    GITHUB_EVENT_PATH: files.path('event.json'),
    GITHUB_JOB: 'certificates',
    GITHUB_RUN_ATTEMPT: '1',
    GITHUB_RUN_ID: '4242',
    GITHUB_RUN_NUMBER: '1',
    GITHUB_SHA: resolveRevision(cwd, 'HEAD') ?? github.sha(),
    GITHUB_WORKFLOW: 'Certificates',
    GITHUB_WORKSPACE: cwd,
    RUNNER_TEMP: scratchDir(),
    TMPDIR: scratchDir(),
    ...step.env,
  }
}

function inputVariables({ inputs, github, matrix }: Step, runner: Environment) {
  const declared = parse(readFileSync(join(PROJECT_ROOT, 'action.yml'), 'utf8')).inputs
  const unknown = Object.keys(inputs).find((name) => !(name in declared))
  if (unknown !== undefined) throw new Error(`action.yml has no input named ${unknown}.`)

  function evaluate(_match: string, expression: string) {
    if (expression === 'github.token') return github.token
    if (expression.toLowerCase() === 'tojson(matrix)') return JSON.stringify(matrix ?? null, null, 2)
    const value = runner[expression.replace('.', '_').toUpperCase()]
    if (value === undefined) throw new Error(`runAction cannot evaluate ${expression}, a default in action.yml.`)
    return value
  }

  // The runner sets every declared input, to the empty string if need be.
  return Object.fromEntries(
    Object.keys(declared).map((name) => {
      const value = inputs[name] ?? String(declared[name].default ?? '').replace(/\$\{\{\s*(.+?)\s*\}\}/g, evaluate)
      return [`INPUT_${name.replaceAll(' ', '_').toUpperCase()}`, [value].flat().join('\n')]
    }),
  )
}

/** Starts the action as the runner does. Without `github` it gets a stand-in of its own, never the real one. */
export async function startAction(options: ActionOptions = {}) {
  const { cwd = scratchDir(), github = await FakeGitHub.start(), event = { name: 'schedule' } } = options
  const step = { inputs: {}, env: {}, ...options, cwd, github, event }
  const files = new Folder(scratchDir())
  const runner = runnerVariables(step, files)
  const env = { ...inputVariables(step, runner), ...runner }
  const started = startChild(tools.node24, [...V8_FLAGS, join(PROJECT_ROOT, 'dist/index.cjs')], {
    cwd,
    env,
    group: true,
  })

  const result = started.result.then((exit) => {
    const outputs = parseOutputs(files.read('GITHUB_OUTPUT'))
    const reportPath = outputs['report-path'] && resolve(cwd, outputs['report-path'])
    const reportText = reportPath && existsSync(reportPath) ? readFileSync(reportPath, 'utf8') : ''
    const commands = [...parseCommands(exit.stdout), ...parseCommands(exit.stderr)]
    const written = FILE_COMMANDS.map((name) => files.read(name))
    return {
      ...exit,
      outputs,
      summary: files.read('GITHUB_STEP_SUMMARY'),
      report: reportText === '' ? undefined : JSON.parse(reportText),
      commands,
      annotations: commands.filter(({ name }) => ANNOTATIONS.includes(name)),
      /** All that left the step, and all that `github` has been sent, as one text to search for secrets. */
      published: [exit.stdout, exit.stderr, ...written, reportText, JSON.stringify(github.requests)].join('\n'),
      runnerTemp: runner.RUNNER_TEMP,
      tmpDir: runner.TMPDIR,
    }
  })
  return { ...started, result }
}

export async function runAction(options?: ActionOptions) {
  return (await startAction(options)).result
}

/** With `github`, the command gets GITHUB_TOKEN and the variables that point at the stand-in. */
export function startCli(args: string[], { cwd = scratchDir(), github, env: extra }: RunOptions = {}) {
  const env = { ...(github && { ...github.env, GITHUB_TOKEN: github.token }), TMPDIR: scratchDir(), ...extra }
  const started = startChild(tools.node20, [...V8_FLAGS, join(PROJECT_ROOT, 'dist/cli.cjs'), ...args], {
    cwd,
    env,
    group: true,
  })
  const result = started.result.then((exit) => {
    const printsJson = /--format[ =]json\b/.test(args.join(' ')) && exit.stdout !== ''
    return { ...exit, report: printsJson ? JSON.parse(exit.stdout) : undefined, tmpDir: env.TMPDIR }
  })
  return { ...started, result }
}

export function runCli(args: string[], options?: RunOptions) {
  return startCli(args, options).result
}
