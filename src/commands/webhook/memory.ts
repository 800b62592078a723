// What the webhook has been told of one root: on GitHub where the root has an issue, and else in a file.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { digest } from '../../github/marker.js'
import { readTold, writeTold } from '../../github/told.js'
import { rootName, type RootReport } from '../../report/report.js'
import type { Run } from '../run.js'

function fileOf({ settings }: Run, root: RootReport): string {
  const name = digest(
    settings.options['webhook-url'],
    process.env.GITHUB_REPOSITORY || settings.repository,
    rootName(root),
  )
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'certgate-webhook', name)
}

function inFile(run: Run, root: RootReport): string[] {
  try {
    return readFileSync(fileOf(run, root), 'utf8').split('\n').filter(Boolean)
  } catch {
    return []
  }
}

/** It looks no further once it has all of `wanted`. What cannot be read counts as not told: twice is better than never. */
export async function recall(run: Run, root: RootReport, wanted: readonly string[]): Promise<string[]> {
  const told = inFile(run, root)
  for (const state of run.notifies ? (['open', 'closed'] as const) : []) {
    if (wanted.every((key) => told.includes(key))) break
    told.push(
      ...(await run
        .board()
        .then((board) => readTold(board, root, state))
        .catch(() => [])),
    )
  }
  return told
}

/** Returns where it is kept. */
export async function remember(run: Run, root: RootReport, told: string[]): Promise<'github' | 'file'> {
  if (
    run.notifies &&
    (await run
      .board()
      .then((board) => writeTold(board, root, told))
      .catch(() => false))
  )
    return 'github'
  const file = fileOf(run, root)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, told.join('\n'))
  return 'file'
}

/** An issue forgets when it is closed. The file has to be told what is over, or that would never be news again. */
export function forget(run: Run, root: RootReport, isOver: (key: string) => boolean): void {
  const told = inFile(run, root)
  const left = told.filter((key) => !isOver(key))
  if (left.length === told.length) return
  if (left.length > 0) writeFileSync(fileOf(run, root), left.join('\n'))
  else rmSync(fileOf(run, root))
}
