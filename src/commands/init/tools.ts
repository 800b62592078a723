// Which tools a repository runs, and at which versions.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { unique } from '../../base/collections.js'
import { readIfPresent } from '../../config/files.js'
import { isTofuFile } from '../../source/files.js'

export const TOOLS = ['terraform', 'tofu'] as const
export type Tool = (typeof TOOLS)[number]
export type Program = Tool | 'terragrunt'

/** As version managers spell them. */
const NAMES = { terraform: 'terraform', tofu: 'opentofu', terragrunt: 'terragrunt' }

/** From the file of tfenv or its kin, of asdf, or of mise. */
function pinIn(folder: string, program: Program): string | undefined {
  const name = NAMES[program]
  const lists = ['.tool-versions', 'mise.toml', '.mise.toml'].map((file) => readIfPresent(join(folder, file)) ?? '')
  const listed = new RegExp(`^${name}(?:[ \\t]*=[ \\t]*["']|[ \\t]+)([^\\s"'=]+)`, 'm').exec(lists.join('\n'))?.[1]
  return readIfPresent(join(folder, `.${name}-version`))?.trim() ?? listed
}

export function evidentTool(folder: string): Tool | undefined {
  if (readdirSync(folder).some(isTofuFile)) return 'tofu'
  const lock = readIfPresent(join(folder, '.terraform.lock.hcl')) ?? ''
  if (lock.includes('"registry.opentofu.org/') || pinIn(folder, 'tofu') !== undefined) return 'tofu'
  return lock.includes('"registry.terraform.io/') || pinIn(folder, 'terraform') !== undefined ? 'terraform' : undefined
}

/** Only where the version files agree on an exact one. */
export function pinnedVersion(program: Program, folders: readonly string[]): string | undefined {
  const pins = unique(folders.flatMap((folder) => pinIn(folder, program) ?? []))
  return pins.length === 1 ? /^v?(\d+\.\d+\.\d+(?:-[\w.]+)?)$/.exec(pins[0] ?? '')?.[1] : undefined
}
