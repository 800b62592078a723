// Most backends take an unknown workspace for an empty one, where a scan finds nothing and an apply creates everything.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { badInput } from '../base/errors.js'
import { code, nearest } from '../base/text.js'
import { blocksOf, type Block } from '../hcl/block.js'

/** With the local backend, `init` makes the folder whose presence is all that shows that a workspace exists. */
export function initMayCreate(workspace: string, directory: string, blocks: Block[]): boolean {
  const settings = blocksOf({ blocks }, 'terraform')
  const backend = settings.flatMap((block) => blocksOf(block, 'backend', 'cloud')).at(-1)
  const isLocal = backend === undefined || backend.labels[0] === 'local'
  return isLocal && workspace !== 'default' && !existsSync(join(directory, 'terraform.tfstate.d', workspace))
}

/** `listing` is what `workspace list` printed. */
export function checkIsListed(workspace: string, listing: string): void {
  const names = listing.split('\n').map((line) => line.replace(/^\*/, '').trim())
  if (names.includes(workspace)) return
  const meant = nearest(
    workspace,
    names.filter((name) => /^[\w.~-]+$/.test(name)),
  )
  throw badInput(
    `The workspace ${code(workspace)} does not exist.`,
    `${meant ? `Did you mean ${code(meant)}? ` : ''}Check its spelling, or create it with \`workspace new\`.`,
  )
}
