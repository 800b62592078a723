import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

/** A test that is running meanwhile reads the old file or the new one, never half of either. */
export function writeAtomically(path, content, mode = 0o644) {
  const temporary = `${path}.${process.pid}.tmp`
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(temporary, content, { mode })
  renameSync(temporary, path)
}
