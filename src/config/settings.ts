import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import picomatch from 'picomatch'
import { unique } from '../base/collections.js'
import { LIMITS } from '../base/limits.js'
import { MINUTE } from '../base/time.js'
import type { Policy } from '../rules/policy.js'
import { parseYaml } from './document.js'
import { readIfPresent, readText, repositoryPath } from './files.js'
import type { Options } from './options.js'
import { configSchema, type Config, type Endpoint } from './schema.js'

export const CONFIG_PATH = '.github/certgate.yml'

/** Inputs over certgate.yml over defaults. */
export interface Settings {
  options: Options
  config: Config
  /** The top of the checkout. */
  repository: string
  /** Within the repository. */
  configPath: string
  notify: 'issue' | 'pull-request' | 'none'
  approval: 'none' | 'pull-request'
  rehearse: boolean
  hold: boolean
  lockTimeout: number
  verifyTimeout: number
}

/** One root module in one workspace. */
export interface Root {
  path: string
  directory: string
  /** Undefined: whichever is selected in the folder. */
  workspace?: string
  tool?: string
  varFiles: string[]
  backendConfig: string[]
  /** Each workspace has a backend of its own, so `init` must drop the one that the folder last had. */
  reconfigure?: boolean
  owners: string[]
  endpoints: Endpoint[]
}

export function loadSettings(options: Options): Settings {
  const repository = findRepository(resolve(picomatch.scan(options['working-directory'][0] ?? '.').base))
  const usual = [CONFIG_PATH, '.github/certgate.yaml'].map((path) => join(repository, path)).find(existsSync)
  const file = options['config-file'] ?? usual
  const configPath = file ? repositoryPath(repository, resolve(file)) : CONFIG_PATH
  const config = file ? parseConfig(configPath, readText(file, LIMITS.configBytes)) : {}
  return {
    options,
    config,
    repository,
    configPath,
    notify: options.notify ?? config.notify ?? 'issue',
    approval: options.approval ?? config.approval ?? 'none',
    rehearse: options.rehearse ?? config.rehearse ?? false,
    hold: options.hold ?? config.hold ?? true,
    lockTimeout: options['lock-timeout'] ?? config['lock-timeout'] ?? 5 * MINUTE,
    verifyTimeout: options['verify-timeout'] ?? config['verify-timeout'] ?? 10 * MINUTE,
  }
}

export function parseConfig(name: string, text: string): Config {
  return parseYaml(name, text, configSchema)
}

function findRepository(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder
  }
  return process.cwd()
}

export function cleanPath(path: string): string {
  return path.replaceAll('\\', '/').replace(/^(?:\.\/)+|\/+$/g, '') || '.'
}

export function matchesPath(pattern: string, path: string): boolean {
  return cleanPath(pattern) === path || picomatch.isMatch(path, cleanPath(pattern))
}

function entriesFor({ roots = [] }: Config, path: string): NonNullable<Config['roots']> {
  return roots.filter((entry) => matchesPath(entry.path, path))
}

export function dataDirectoryOf(directory: string): string {
  return resolve(directory, process.env.TF_DATA_DIR || '.terraform')
}

export function selectedWorkspace(directory: string): string {
  return process.env.TF_WORKSPACE || readIfPresent(join(dataDirectoryOf(directory), 'environment'))?.trim() || 'default'
}

/** A root in each of its workspaces. */
export function rootsAt(directory: string, { options, config, repository }: Settings): Root[] {
  const path = repositoryPath(repository, directory)
  const entries = entriesFor(config, path)
  const last = <K extends keyof (typeof entries)[number]>(key: K): (typeof entries)[number][K] | undefined =>
    entries.findLast((entry) => entry[key] !== undefined)?.[key]
  const configured = options['plan-json'] ? undefined : last('workspaces')
  const workspaces = options.workspace ? [options.workspace] : configured?.length ? unique(configured) : [undefined]
  const varFiles = options['var-file'].length > 0 ? options['var-file'] : (last('var-files') ?? [])
  const backend = options['backend-config'].length > 0 ? options['backend-config'] : (last('backend-config') ?? [])
  return workspaces.map((workspace) => {
    const name = workspace ?? selectedWorkspace(directory)
    const expand = (items: string[]): string[] => items.map((item) => item.replaceAll('{workspace}', name))
    return {
      path,
      directory,
      workspace,
      tool: options.tool ?? last('tool'),
      varFiles: expand(varFiles),
      backendConfig: expand(backend),
      reconfigure: backend.some((item) => item.includes('{workspace}')),
      owners: last('owners') ?? [],
      endpoints: [...(config.endpoints ?? []), ...entries.flatMap((entry) => entry.endpoints ?? [])].filter(
        (endpoint) => (endpoint.workspace ?? name) === name,
      ),
    }
  })
}

export function policyFor(config: Config, path: string): Policy {
  return {
    severities: config.severities ?? {},
    ignore: [...(config.ignore ?? []), ...entriesFor(config, path).flatMap((entry) => entry.ignore ?? [])],
    waivers: (config.waivers ?? []).filter(({ root }) => root === undefined || matchesPath(root, path)),
  }
}
