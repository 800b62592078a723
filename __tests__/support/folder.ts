import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** Contents by relative path. `null` removes a file. */
export type Files = Record<string, string | Uint8Array | null>

export class Folder {
  readonly dir: string

  constructor(dir: string) {
    this.dir = dir
    mkdirSync(dir, { recursive: true })
  }

  path(name: string) {
    return join(this.dir, name)
  }

  /** A file that starts with `#!` is made executable. */
  write(files: Files) {
    for (const [name, content] of Object.entries(files)) {
      if (content === null) {
        rmSync(this.path(name), { recursive: true })
        continue
      }
      const mode = typeof content === 'string' && content.startsWith('#!') ? 0o755 : 0o644
      mkdirSync(dirname(this.path(name)), { recursive: true })
      writeFileSync(this.path(name), content, { mode })
    }
    return this
  }

  /** Fails when `from` is absent, so that a test cannot pass on an edit that never happened. */
  edit(name: string, from: string | RegExp, to: string) {
    const before = this.read(name)
    const after = before.replace(from, () => to)
    if (after === before) throw new Error(`Replacing ${from} changed nothing in ${name}.`)
    return this.write({ [name]: after })
  }

  read(name: string) {
    return readFileSync(this.path(name), 'utf8')
  }

  exists(name: string) {
    return existsSync(this.path(name))
  }
}
