import { join } from 'node:path'
import { runChild } from './child.js'
import { scratchDir } from './cleanup.js'
import type { Environment } from './environment.js'
import { Folder } from './folder.js'
import type { Repository } from './repository.js'
import { tools, type Tool } from './tools.js'

export interface RootOptions {
  tool?: Tool
  env?: Environment
}

/** A root module and the real binary that runs it. Whatever needs `init` runs it first, if nothing has yet. */
export class Root extends Folder {
  readonly repository: Repository
  readonly binary: string
  readonly env: Environment

  constructor(repository: Repository, path: string, { tool = 'terraform', env = {} }: RootOptions) {
    super(repository.path(path))
    this.repository = repository
    this.binary = tools[tool]
    this.env = env
  }

  /** Any command, whatever its exit status. */
  run(...args: string[]) {
    const env = { TF_INPUT: '0', TF_IN_AUTOMATION: '1', TF_CLI_ARGS: '-no-color', ...this.env }
    return runChild(this.binary, args, { cwd: this.dir, env })
  }

  init(...args: string[]) {
    return this.#succeed('init', ...args)
  }

  apply(...args: string[]) {
    return this.#initialised('apply', '-auto-approve', ...args)
  }

  /** What `show -json` prints for a new plan, errored or not. */
  async planText(...args: string[]) {
    await this.#ensureInit()
    const file = join(scratchDir(), 'plan')
    const planned = await this.run('plan', `-out=${file}`, ...args)
    const shown = await this.run('show', '-json', file)
    if (shown.status !== 0) throw new Error(`No plan could be shown:\n${planned.stderr}${shown.stderr}`)
    return shown.stdout
  }

  async plan(...args: string[]) {
    return JSON.parse(await this.planText(...args))
  }

  /** What a plain plan would do, as `{ address: 'delete,create' }`: empty once the root has converged. */
  async pendingChanges(...args: string[]) {
    const plan = await this.plan(...args)
    if (plan.errored) throw new Error('The plan errored, so what is pending is unknown.')
    const changes: Record<string, string> = {}
    for (const { address, deposed, change } of plan.resource_changes ?? []) {
      const actions = change.actions.join()
      if (actions !== 'no-op' && actions !== 'read') changes[deposed ? `${address} (deposed)` : address] = actions
    }
    return changes
  }

  /** The raw state, from `state pull`. */
  async state() {
    return JSON.parse(await this.#initialised('state', 'pull'))
  }

  /** The state as `show -json` prints it. */
  async show() {
    return JSON.parse(await this.#initialised('show', '-json'))
  }

  async output(name: string) {
    return JSON.parse(await this.#initialised('output', '-json', name))
  }

  async providerSchemas() {
    return JSON.parse(await this.#initialised('providers', 'schema', '-json')).provider_schemas
  }

  async #ensureInit() {
    if (!this.exists('.terraform')) await this.init()
  }

  async #initialised(...args: string[]) {
    await this.#ensureInit()
    return this.#succeed(...args)
  }

  async #succeed(...args: string[]) {
    const { status, stdout, stderr } = await this.run(...args)
    if (status !== 0) throw new Error(`${this.binary} ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`)
    return stdout
  }
}
