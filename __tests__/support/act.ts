// Runs a workflow under `act`, offline and without Docker. Only for `describeWithTools(name, body, ['act'])`.
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { runChild } from './child.js'
import { scratchDir } from './cleanup.js'
import type { Environment } from './environment.js'
import { Folder } from './folder.js'
import { ACTIONS_BOT, type FakeGitHub } from './github/fake-github.js'
import { LOOPBACK } from './loopback.js'
import type { Repository } from './repository.js'
import { PROJECT_ROOT, tools } from './tools.js'

export interface WorkflowOptions {
  /** Must have been pushed to `github`. Each job gets a clone of its last commit: keep state elsewhere. */
  repository: Repository
  github: FakeGitHub
  /** Default: `schedule`. */
  event?: { name: string; payload?: object }
  /** For `workflow_dispatch`. */
  inputs?: Record<string, string>
  vars?: Record<string, string>
  secrets?: Record<string, string>
  /** Seen by every step. */
  env?: Environment
  /** More stand-ins: a folder by action name, without its version. */
  actions?: Record<string, string>
}

export interface JobRun {
  id: string
  matrix: Record<string, unknown>
  /** Once a leg has failed, `act` calls the later ones failed too. */
  result: string
  /** What its steps set, whether or not the job passes it on. */
  outputs: Record<string, string>
  log: string
}

interface Workflow {
  permissions?: object
  jobs: Record<string, { permissions?: object; steps?: { uses?: string }[] }>
}

const stub = (name: string) => join(PROJECT_ROOT, '__tests__/support/actions', name)

const STUBS = {
  'actions/checkout': stub('checkout'),
  'hashicorp/setup-terraform': stub('nothing'),
  'opentofu/setup-opentofu': stub('nothing'),
  'gruntwork-io/terragrunt-action': stub('nothing'),
  'actions/upload-artifact': stub('upload-artifact'),
  'actions/download-artifact': stub('download-artifact'),
}

const OFFLINE = [
  ...['--platform', 'ubuntu-latest=-self-hosted', '--action-offline-mode', '--container-daemon-socket', '-'],
  ...['--no-cache-server', '--cache-server-addr', LOOPBACK, '--artifact-server-addr', LOOPBACK],
]

/** `act` ignores `permissions`, so this script swaps the workflow's token for one that obeys them. */
function tokenSwap(workflow: Workflow, github: FakeGitHub) {
  const none = { contents: 'none', issues: 'none', 'pull-requests': 'none' } as const
  const tokens = Object.fromEntries(
    Object.entries(workflow.jobs).map(([id, { permissions = workflow.permissions }]) => [
      id,
      github.addToken(ACTIONS_BOT, { ...none, ...permissions }),
    ]),
  )
  return `const { env } = process
if (env.INPUT_TOKEN === '${github.token}') env.INPUT_TOKEN = ${JSON.stringify(tokens)}[env.GITHUB_JOB]`
}

/** The built action's files, for a repository that `init` has not put them in. */
export function actionFiles(folder = '.github/actions/certgate') {
  const names = ['action.yml', 'dist/index.cjs']
  return Object.fromEntries(names.map((name) => [join(folder, name), readFileSync(join(PROJECT_ROOT, name))]))
}

function localActions(workflow: Workflow, folders: Record<string, string>) {
  const used = Object.values(workflow.jobs).flatMap(({ steps = [] }) => steps.flatMap(({ uses }) => uses ?? []))
  const entries = [...new Set(used)]
    .filter((uses) => !uses.startsWith('./'))
    .map((uses) => {
      const folder = folders[uses.replace(/@.*/, '')]
      if (!folder) throw new Error(`Nothing stands in for ${uses}.`)
      return [uses, folder]
    })
  return Object.fromEntries(entries)
}

function flags(name: string, values: Environment = {}) {
  return Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [name, `${key}=${value}`]))
}

function jobsIn(stdout: string) {
  const jobs = new Map<string, JobRun>()
  for (const line of stdout.split('\n').filter((text) => text.startsWith('{'))) {
    const { job: label, jobID: id, matrix, jobResult, command, name, arg, msg } = JSON.parse(line)
    if (!id) continue
    const job: JobRun = jobs.get(label) ?? { id, matrix, result: 'skipped', outputs: {}, log: '' }
    jobs.set(label, job)
    job.log += `${msg.trimEnd()}\n`
    if (jobResult) job.result = jobResult
    if (command === 'set-output') job.outputs[name] = arg
  }
  return [...jobs.values()]
}

/** `path` is the workflow's, within the repository. */
export async function runWorkflow(path: string, options: WorkflowOptions) {
  const { repository, github, event = { name: 'schedule' }, inputs } = options
  const workflow: Workflow = parse(repository.read(path))
  const actions = { ...STUBS, ...options.actions }
  const ref = `refs/heads/${repository.git('branch', '--show-current')}`
  const payload = { repository: github.repositoryPayload(), ref, inputs, ...event.payload }
  const home = new Folder(scratchDir()).write({
    'event.json': JSON.stringify(payload),
    'token.cjs': tokenSwap(workflow, github),
  })
  const artifacts = new Folder(scratchDir())
  const args = [
    ...[event.name, '--json', '--workflows', path, '--eventpath', home.path('event.json'), ...OFFLINE],
    ...['--no-skip-checkout', '--defaultbranch', github.settings.defaultBranch],
    ...flags('--local-repository', localActions(workflow, actions)),
    ...flags('--env', { ...github.env, ARTIFACTS: artifacts.dir, CHECKOUT: repository.dir, ...options.env }),
    ...flags('--env', { NODE_OPTIONS: `--require=${home.path('token.cjs')}` }),
    ...flags('--secret', { GITHUB_TOKEN: github.token, ...options.secrets }),
    ...flags('--var', options.vars),
  ]
  const env = { HOME: home.dir }
  const { status, stdout, stderr } = await runChild(tools.act, args, { cwd: repository.dir, env, group: true })
  const jobs = jobsIn(stdout)
  const log = [...jobs.map((job) => `== ${job.id}\n${job.log}`), stderr].join('\n')
  if (jobs.length === 0 && status !== 0) throw new Error(`act ran nothing:\n${stdout}${stderr}`)

  /** A job that has no matrix. */
  function job(id: string): JobRun {
    if (!(id in workflow.jobs)) throw new Error(`${path} has no job named ${id}.`)
    return jobs.find((one) => one.id === id) ?? { id, matrix: {}, result: 'skipped', outputs: {}, log: '' }
  }

  const legs = (id: string) => jobs.filter((one) => one.id === id)
  return { status, log, job, legs, artifacts, artifactNames: readdirSync(artifacts.dir).sort() }
}
