import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const pending: (() => unknown)[] = []

/** Under jest, `task` runs when the test file ends. */
export function onCleanUp(task: () => unknown) {
  pending.push(task)
}

/** Newest first, so that a process is stopped before its folder is removed. */
export async function cleanUp() {
  for (let task = pending.pop(); task; task = pending.pop()) await task()
}

export function scratchDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'certgate-test-')))
  onCleanUp(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }))
  return dir
}
