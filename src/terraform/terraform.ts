import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import gte from 'semver/functions/gte.js'
import { lazy } from '../base/collections.js'
import { badInput, type CertgateError, type FailureReason } from '../base/errors.js'
import { code } from '../base/text.js'
import { SECOND } from '../base/time.js'
import type { Root } from '../config/settings.js'
import type { Diagnostic } from '../plan/diagnostic.js'
import type { PlanOptions } from '../plan/options.js'
import { parsePlan } from '../plan/parse.js'
import { scrub, type SecretSource } from '../plan/scrub.js'
import { secretsOf } from '../plan/secrets.js'
import type { Plan } from '../plan/types.js'
import { localSecrets } from '../source/local-secrets.js'
import { isKeepersError, removeTemporaryFiles, temporaryFiles, withFiles } from '../source/overrides.js'
import type { Sources } from '../source/sources.js'
import { findBinary } from './binary.js'
import { checkHasOwnState, shareModules, stateVariables } from './environment.js'
import { EventLog, errorsOf } from './events.js'
import { toolFailure } from './failures.js'
import type { FolderLocks } from './folder-locks.js'
import type { PluginCache } from './plugin-cache.js'
import { cancelled, run, type Exit, type Invocation } from './process.js'
import { cannotApply, remoteRuns } from './remote.js'
import type { Scratch } from './scratch.js'
import type { Applied, RemoteRuns, SavedPlan, Tool } from './tool.js'

/** What the roots of one run share. */
export interface Host {
  signal: AbortSignal
  /** A second interrupt: stop waiting for the tool. */
  forceSignal: AbortSignal
  scratch: Scratch
  locks: FolderLocks
  providers?: PluginCache
  /** Undefined for the commands that only read, and so take no state lock. */
  lockTimeout?: number
}

// Stands for the plugin cache in the folder locks: it is not safe for two `init`s at once.
const INIT = 'init'

/** Runs Terraform or OpenTofu in one root and workspace. */
export class Terraform implements Tool {
  protected readonly binary: string
  private readonly varFiles: string[]
  private readonly backendConfig: string[]
  /** Those that are in no plan. */
  protected readonly secrets: SecretSource[]
  /** The last few only: a plan is large. */
  private seen: Plan[] = []

  constructor(
    protected readonly root: Root,
    protected readonly sources: Sources,
    protected readonly host: Host,
    private readonly say: (line: string) => void,
  ) {
    this.binary = findBinary(root.tool)
    this.varFiles = root.varFiles.map((file) => this.existing(file))
    this.backendConfig = root.backendConfig.map((item) => (item.includes('=') ? item : this.existing(item)))
    const assignments = root.backendConfig.filter((item) => item.includes('='))
    const backendFiles = this.backendConfig.filter((item) => !assignments.includes(item))
    this.secrets = [localSecrets(sources, [...this.varFiles, ...backendFiles], assignments)]
  }

  private existing(file: string): string {
    const found = [resolve(this.root.directory, file), resolve(file)].find((path) => existsSync(path))
    if (found) return found
    // `password: value`, meant as an assignment, must not be echoed.
    throw badInput(
      `${code(file.replace(/(?<=:)\s.*/, ' …'))} does not exist.`,
      'Give `var-file` and `backend-config` files relative to the root, or to the current folder, and a backend setting as key=value.',
    )
  }

  readonly scrub = (texts: readonly string[]): string[] =>
    scrub(texts, [...this.secrets, ...this.seen.map((plan) => secretsOf(plan))])

  failure(reason: FailureReason, step: string, errors: readonly Diagnostic[]): CertgateError {
    return this.host.signal.aborted ? cancelled() : toolFailure(reason, step, errors, this.scrub)
  }

  private readonly version = lazy(async () => {
    const { stdout } = await this.run(['version'])
    return { tofu: stdout.includes('OpenTofu'), number: /v(\d+\.\d+\.\d+)/.exec(stdout)?.[1] ?? '0.0.0' }
  })

  private async isAtLeast(versions: { terraform?: string; tofu: string }): Promise<boolean> {
    const { tofu, number } = await this.version()
    const least = tofu ? versions.tofu : versions.terraform
    return least !== undefined && gte(number, least)
  }

  supports(feature: '-exclude' | 'terraform_data'): Promise<boolean> {
    return this.isAtLeast(feature === '-exclude' ? { tofu: '1.9.0' } : { terraform: '1.4.0', tofu: '1.6.0' })
  }

  /** Outside `plan`, only some versions take variables: OpenTofu for backends and encryption, both for ephemeral ones. */
  private async variables(since: { terraform?: string; tofu: string } = { tofu: '1.8.0' }): Promise<string[]> {
    return this.varFiles.length > 0 && (await this.isAtLeast(since))
      ? this.varFiles.map((file) => `-var-file=${file}`)
      : []
  }

  private readonly ownDataDirectory = lazy(() => this.host.scratch.newPath())

  private run(
    args: readonly string[],
    env: Record<string, string | undefined> = {},
    onLine?: (line: string) => void,
  ): Promise<Exit> {
    const { directory } = this.root
    const chosen = stateVariables(this.root, this.ownDataDirectory)
    const { providers, signal, forceSignal } = this.host
    const start = (): Promise<Exit> =>
      this.start({ binary: this.binary, args, directory, env: { ...chosen, ...env }, signal, forceSignal, onLine })
    return providers && args[0] !== 'init' ? providers.use(start) : start()
  }

  protected start(invocation: Invocation): Promise<Exit> {
    return run(invocation)
  }

  private async read(
    args: readonly string[],
    reason: FailureReason,
    env?: Record<string, string | undefined>,
  ): Promise<string> {
    const exit = await this.run(args, env)
    if (!exit.ok) throw this.failure(reason, code(args[0] ?? ''), errorsOf(exit))
    return exit.stdout
  }

  private reading<T>(work: () => Promise<T>): Promise<T> {
    return this.host.locks.during(this.sources.allFolders(), [], work)
  }

  async init(): Promise<void> {
    const { providers, locks } = this.host
    const args = [
      'init',
      '-input=false',
      '-no-color',
      ...(this.root.reconfigure ? ['-reconfigure'] : []),
      ...this.backendConfig.map((item) => `-backend-config=${item}`),
      ...(await this.variables()),
    ]
    const folders = this.sources.allFolders()
    await locks.during(folders, [INIT], async () => {
      // Under the lock, any such file is one that a killed run left.
      removeTemporaryFiles(folders, this.sources)
      this.say('init')
      if (this.root.environment !== undefined) await this.prepareEnvironment()
      const init = (env?: Record<string, string>): Promise<string> => this.read(args, 'init-failed', env)
      return providers ? providers.install(this.sources.directory, init) : init()
    })
    await this.checkWorkspace()
  }

  private async prepareEnvironment(): Promise<void> {
    checkHasOwnState(this.root, this.sources)
    const variables = await this.variables()
    await this.read(['get', '-no-color', ...variables], 'init-failed', { TF_DATA_DIR: process.env.TF_DATA_DIR })
    shareModules(this.sources, this.ownDataDirectory())
  }

  /** Most backends take an unknown workspace for an empty one, which would look like a root with no certificates. */
  private async checkWorkspace(): Promise<void> {
    const workspace = this.root.workspace ?? this.sources.selectedWorkspace()
    if (workspace === 'default') return
    const args = ['workspace', 'list', ...(await this.variables())]
    const listing = await this.reading(() => this.read(args, 'init-failed'))
    if (listing.split('\n').some((line) => line.replace(/^\*/, '').trim() === workspace)) return
    throw badInput(
      `The workspace ${code(workspace)} does not exist.`,
      'Check its spelling, or create it with `workspace new`.',
    )
  }

  private lockArguments(): string[] {
    const { lockTimeout } = this.host
    return lockTimeout === undefined ? ['-lock=false'] : [`-lock-timeout=${Math.ceil(lockTimeout / SECOND)}s`]
  }

  private async logged(args: readonly string[], env: PlanOptions['env']): Promise<Applied> {
    const log = new EventLog(this.say)
    const exit = await this.run(args, env, (line) => {
      log.read(line)
    })
    const { written, destroyed, failed } = log
    return { written, destroyed, failed, errors: exit.ok ? [] : errorsOf(exit, log.errors) }
  }

  remoteRuns(): Promise<RemoteRuns | undefined> {
    return this.remote()
  }

  private readonly remote = lazy(() =>
    remoteRuns(this.sources.blocksIn(this.sources.directory), {
      plan: (args) =>
        this.reading(() => this.run(['plan', ...args, ...this.varFiles.map((path) => `-var-file=${path}`)])),
      show: (file) => this.show(file),
      isAtLeast: (version) => this.isAtLeast({ terraform: version, tofu: version }),
      newFile: () => this.host.scratch.newFile(),
      failure: (step, errors) => this.failure('plan-failed', step, errors),
      say: this.say,
    }),
  )

  async plan(purpose: string, options: PlanOptions = {}): Promise<SavedPlan> {
    if (await this.remoteRuns()) throw cannotApply()
    const { refreshOnly, withoutRefresh, targets = [], excludes = [], replaces = [] } = options
    const file = this.host.scratch.newFile()
    const { files, own } = temporaryFiles(options, this.sources)
    const args = [
      ...['plan', '-input=false', '-json', `-out=${file}`, ...this.lockArguments()],
      ...(refreshOnly ? ['-refresh-only'] : withoutRefresh ? ['-refresh=false'] : []),
      ...this.varFiles.map((path) => `-var-file=${path}`),
      ...[...targets, ...(targets.length > 0 ? own : [])].map((address) => `-target=${address}`),
      ...excludes.map((address) => `-exclude=${address}`),
      ...replaces.map((address) => `-replace=${address}`),
    ]
    this.say(`plan: ${purpose}`)
    const { errors } = await this.host.locks.during(this.sources.allFolders(), [...files.keys()].map(dirname), () =>
      withFiles(files, () => this.logged(args, options.env)),
    )
    const ok = errors.length === 0
    if (this.host.signal.aborted) throw cancelled()
    const plan = await (ok ? this.show([file]) : this.salvage(file, errors))
    // The JSON does not say which mode made it, and an errored one may have no changes to tell by.
    const kind = plan.kind === 'state' ? 'state' : refreshOnly ? 'refresh' : 'plan'
    return { file, options, errors, plan: { ...plan, kind, errored: plan.errored || !ok } }
  }

  /** A failed plan may still be saved, and failing that the state still has the dates. */
  private async salvage(file: string, errors: readonly Diagnostic[]): Promise<Plan> {
    for (const args of existsSync(file) ? [[file], []] : [[]]) {
      const plan = await this.show(args).catch(() => undefined)
      if (plan) return plan
    }
    throw this.failure('plan-failed', 'The plan', errors)
  }

  state(): Promise<Plan> {
    return this.show([])
  }

  private async show(file: readonly string[]): Promise<Plan> {
    const args = ['show', '-json', '-no-color', ...(await this.variables()), ...file]
    const plan = parsePlan(await this.reading(() => this.read(args, 'plan-failed')))
    this.seen = [...this.seen.slice(-2), plan]
    return plan
  }

  async apply(purpose: string, { file, options }: SavedPlan): Promise<Applied> {
    const variables = await this.variables({ terraform: '1.10.0', tofu: '1.11.0' })
    this.say(`apply: ${purpose}`)
    const args = ['apply', '-input=false', '-json', ...this.lockArguments(), ...variables, file]
    const applied = await this.logged(args, options.env)
    return { ...applied, errors: applied.errors.filter((error) => !isKeepersError(error)) }
  }

  async forget(address: string): Promise<void> {
    // A local backend would leave its backup, with private keys in it, beside the state.
    const backup = `-backup=${this.host.scratch.newFile()}`
    const args = ['state', 'rm', '-no-color', backup, ...this.lockArguments(), ...(await this.variables()), address]
    await this.reading(() => this.read(args, 'apply-failed'))
  }
}
