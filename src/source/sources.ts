import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { join, resolve } from 'node:path'
import * as v from 'valibot'
import { lazy, reachable, remembered } from '../base/collections.js'
import { readIfPresent } from '../config/files.js'
import { dataDirectoryOf, selectedWorkspace } from '../config/settings.js'
import { blockOf, splitBlock } from '../plan/address.js'
import { listArgument, parseBlocks, parseJsonBlocks, stringArgument, type HclBlock } from '../hcl/blocks.js'

export const OVERRIDE_FILE = 'zzzz_certgate_override.tf'

export interface SourceBlock extends HclBlock {
  file: string
}

const manifest = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ Modules: v.array(v.object({ Key: v.string(), Dir: v.string() })) }),
)

export function isConfigurationFile(name: string): boolean {
  return /^[^.#].*\.(?:tf|tofu)(?:\.json)?$/.test(name) && name !== OVERRIDE_FILE
}

/** The blocks of one folder, in the order in which Terraform merges them. */
export function blocksIn(folder: string): SourceBlock[] {
  const isOverride = (name: string): number => Number(/(?:^|_)override\./.test(name))
  const names = existsSync(folder) ? readdirSync(folder).filter(isConfigurationFile).sort() : []
  return names
    .sort((a, b) => isOverride(a) - isOverride(b))
    .flatMap((name) => {
      const file = join(folder, name)
      const parse = name.endsWith('.json') ? parseJsonBlocks : parseBlocks
      return parse(readIfPresent(file) ?? '').map((block) => ({ ...block, file }))
    })
}

export function localModules(folder: string, blocks: readonly SourceBlock[]): Map<string, string> {
  const calls = new Map<string, string>()
  for (const { type, labels, body } of blocks) {
    const source = type === 'module' ? stringArgument(body, 'source') : undefined
    if (source && /^\.\.?[\\/]/.test(source)) calls.set(labels[0] ?? '', resolve(folder, source))
  }
  return calls
}

/** The files of a root and its modules. */
export class Sources {
  private readonly blocks = new Map<string, SourceBlock[]>()
  private readonly folders = new Map<string, string | undefined>()
  readonly dataDirectory: string

  constructor(readonly directory: string) {
    this.dataDirectory = dataDirectoryOf(directory)
  }

  blocksIn(folder: string): SourceBlock[] {
    return remembered(this.blocks, folder, () => blocksIn(folder))
  }

  private installed(): Map<string, string> {
    const parsed = v.safeParse(manifest, readIfPresent(join(this.dataDirectory, 'modules', 'modules.json')))
    return new Map(
      parsed.success ? parsed.output.Modules.map(({ Key, Dir }) => [Key, resolve(this.directory, Dir)]) : [],
    )
  }

  /** The root, and the local modules that it calls, directly or not. */
  readonly localFolders = lazy(() => [
    this.directory,
    ...reachable([this.directory], (folder) => localModules(folder, this.blocksIn(folder)).values()),
  ])

  /** Real paths, so that two roots agree on a folder that they share. */
  allFolders(): string[] {
    const all = [...this.localFolders(), ...this.installed().values()].filter((folder) => existsSync(folder))
    return [...new Set(all.map((folder) => realpathSync(folder)))]
  }

  /** The folder that declares a block. */
  folderOf(address: string): string | undefined {
    const { modules } = splitBlock(blockOf(address))
    return remembered(this.folders, modules.join('.'), () => {
      const local = modules.reduce<string | undefined>(
        (folder, name) => folder && localModules(folder, this.blocksIn(folder)).get(name),
        this.directory,
      )
      return local ?? this.installed().get(modules.join('.'))
    })
  }

  /** A resource, data, check or output block, and then its overrides. */
  find(address: string): SourceBlock[] {
    const folder = this.folderOf(address)
    const { local } = splitBlock(blockOf(address))
    const wanted = (['data', 'check', 'output'].includes(local[0] ?? '') ? local : ['resource', ...local]).join('.')
    return folder ? this.blocksIn(folder).filter(({ type, labels }) => [type, ...labels].join('.') === wanted) : []
  }

  /** A list of the block's `lifecycle`; undefined where the block cannot be found. */
  lifecycleList(address: string, name: string): string[] | undefined {
    const blocks = this.find(address)
    return blocks.length > 0 ? (blocks.map(({ body }) => listArgument(body, name)).findLast(Boolean) ?? []) : undefined
  }

  /** By provider name. */
  lockedVersions(): Map<string, string> {
    const blocks = parseBlocks(readIfPresent(join(this.directory, '.terraform.lock.hcl')) ?? '')
    return new Map(
      blocks.flatMap(({ labels, body }) => {
        const version = /^\d+\.\d+\.\d+/.exec(stringArgument(body, 'version') ?? '')?.[0]
        return version ? [[labels.at(-1) ?? '', version] as const] : []
      }),
    )
  }

  selectedWorkspace(): string {
    return selectedWorkspace(this.directory)
  }
}
