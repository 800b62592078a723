import { realpathSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { remembered, unique } from '../base/collections.js'
import { CertgateError } from '../base/errors.js'
import { code } from '../base/text.js'
import { splitBlock } from '../plan/address.js'
import type { Hold } from '../providers/types.js'
import { OVERRIDE_FILE, type Sources } from './sources.js'

export interface Override extends Pick<Hold, 'attributes' | 'ignoreChanges'> {
  block: string
  createFirst?: boolean
}

/** What an override of this block also changes: the same block in every other call of its module's folder. */
export function declarationOf(block: string, sources: Sources): string {
  const folder = sources.folderOf(block)
  return `${folder ? realpathSync(folder) : block} ${splitBlock(block).local.join('.')}`
}

/** The text of the override file for each folder. */
export function overrideFiles(overrides: readonly Override[], sources: Sources): Map<string, string> {
  const merged = new Map<string, Override>()
  for (const override of overrides) {
    Object.assign(
      remembered(merged, declarationOf(override.block, sources), () => ({ block: override.block })),
      override,
    )
  }
  const files = new Map<string, string>()
  for (const override of merged.values()) {
    const declared = sources.folderOf(override.block)
    if (!declared) {
      throw new CertgateError(
        'init-failed',
        `The folder of ${code(override.block)} was not found.`,
        'Delete `.terraform` and run again.',
      )
    }
    const folder = realpathSync(declared)
    const header = '# Written by certgate for the length of one plan. If you find it later, delete it.\n'
    files.set(folder, (files.get(folder) ?? header) + blockText(override, sources))
  }
  return files
}

function blockText({ block, attributes = {}, ignoreChanges, createFirst }: Override, sources: Sources): string {
  const [type = '', name = ''] = splitBlock(block).local
  // An override replaces the user's list, so that has to be carried over.
  const own = ignoreChanges ? (sources.lifecycleList(block, 'ignore_changes') ?? []) : []
  const lifecycle = [
    ...(createFirst ? ['create_before_destroy = true'] : []),
    ...(ignoreChanges && !own.includes('all')
      ? [`ignore_changes = [${unique([...own, ...ignoreChanges]).join(', ')}]`]
      : []),
  ]
  const lines = [
    ...Object.entries(attributes).map(([attribute, value]) => `${attribute} = ${JSON.stringify(value)}`),
    ...(lifecycle.length > 0 ? ['lifecycle {', ...lifecycle.map((line) => `  ${line}`), '}'] : []),
  ]
  return `\nresource "${type}" "${name}" {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`
}

/** A saved plan has its own copy of the configuration, so the files can go as soon as it is written. */
export async function withOverrideFiles<T>(files: ReadonlyMap<string, string>, work: () => Promise<T>): Promise<T> {
  try {
    for (const [folder, text] of files) writeFileSync(join(folder, OVERRIDE_FILE), text)
    return await work()
  } finally {
    removeOverrideFiles([...files.keys()])
  }
}

export function removeOverrideFiles(folders: readonly string[]): void {
  for (const folder of folders) rmSync(join(folder, OVERRIDE_FILE), { force: true })
}
