import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { unique } from '../../base/collections.js'
import { readIfPresent, repositoryPath } from '../../config/files.js'
import { findRoots, hasBackend } from '../../source/discovery.js'
import { blocksIn } from '../../source/files.js'

export const TOOLS = ['terraform', 'tofu'] as const
export type Tool = (typeof TOOLS)[number]

export interface FoundRoot {
  path: string
  tool: Tool
  hasBackend: boolean
}

/** What `init` needs to know of a repository. */
export interface Survey {
  top: string
  defaultBranch: string
  roots: FoundRoot[]
  /** What the workflows install. */
  tools: { tool: Tool; version?: string }[]
}

const VERSION_FILES = { terraform: '.terraform-version', tofu: '.opentofu-version' }

export function survey(given: { tool?: Tool; defaultBranch?: string }): Survey {
  const top = resolve(git('rev-parse', '--show-toplevel') ?? '.')
  const folders = findRoots(top)
  const evident = folders.map(evidentTool)
  // A root that gives no sign of its own is taken to be like the rest.
  const allTofu = evident.includes('tofu') && !evident.includes('terraform')
  const usual = evidentTool(top) ?? (allTofu ? 'tofu' : 'terraform')
  const roots = folders.map((folder, at) => ({
    path: repositoryPath(top, folder),
    tool: given.tool ?? evident[at] ?? usual,
    hasBackend: hasBackend(blocksIn(folder)),
  }))
  const tools = roots.length > 0 ? unique(roots.map(({ tool }) => tool)).sort() : [given.tool ?? usual]
  return {
    top,
    defaultBranch: given.defaultBranch ?? defaultBranch(),
    roots,
    tools: tools.map((tool) => ({ tool, version: pinnedVersion(tool, [top, ...folders]) })),
  }
}

/** Undefined where git has no answer, or is not installed. */
function git(...args: string[]): string | undefined {
  const { status, stdout } = spawnSync('git', args, { encoding: 'utf8' })
  return (status === 0 && stdout.replace(/\r?\n$/, '')) || undefined
}

/** The current branch comes last: `init` is often run on a branch made for it. */
function defaultBranch(): string {
  const remoteHead = git('symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD')?.replace('refs/remotes/origin/', '')
  const usualIn = (prefix: string): string | undefined =>
    ['main', 'master'].find((name) => git('show-ref', '--verify', prefix + name))
  return (
    remoteHead ?? usualIn('refs/remotes/origin/') ?? usualIn('refs/heads/') ?? git('branch', '--show-current') ?? 'main'
  )
}

function evidentTool(folder: string): Tool | undefined {
  if (readdirSync(folder).some((name) => /\.tofu(?:\.json)?$/.test(name))) return 'tofu'
  const lock = readIfPresent(join(folder, '.terraform.lock.hcl')) ?? ''
  if (lock.includes('"registry.opentofu.org/')) return 'tofu'
  if (existsSync(join(folder, VERSION_FILES.tofu))) return 'tofu'
  if (lock.includes('"registry.terraform.io/')) return 'terraform'
  return existsSync(join(folder, VERSION_FILES.terraform)) ? 'terraform' : undefined
}

/** Only where the version files agree on an exact one. */
function pinnedVersion(tool: Tool, folders: readonly string[]): string | undefined {
  const pins = unique(folders.flatMap((folder) => readIfPresent(join(folder, VERSION_FILES[tool]))?.trim() ?? []))
  return pins.length === 1 ? /^v?(\d+\.\d+\.\d+(?:-[\w.]+)?)$/.exec(pins[0] ?? '')?.[1] : undefined
}
