import { join } from 'node:path'
import { readIfPresent } from '../config/files.js'
import { skimBlocks } from '../hcl/skim.js'

export interface LockedProvider {
  /** As in `registry.terraform.io/hashicorp/tls`. */
  address: string
  version: string
  /** The `h1:` ones, which are those of unpacked packages. */
  hashes: string[]
}

/** `init` writes this file with constants only, so it needs no parser. */
export function lockedProviders(directory: string): LockedProvider[] {
  return skimBlocks(readIfPresent(join(directory, '.terraform.lock.hcl')) ?? '').map((block) => ({
    address: block.labels[0] ?? '',
    version: block.arguments.get('version')?.constant ?? '',
    hashes: block.body.match(/h1:[^"]+/g) ?? [],
  }))
}
