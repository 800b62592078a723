import { spawnSync } from 'node:child_process'
import { basename, dirname } from 'node:path'

/** Undefined where git has no answer, or is not installed. */
export function git(...args: string[]): string | undefined {
  const { status, stdout } = spawnSync('git', args, { encoding: 'utf8', maxBuffer: Infinity })
  return (status === 0 && stdout.replace(/\r?\n$/, '')) || undefined
}

/** In a container, the runner's checkout belongs to another user, and git would refuse to read it. */
function gitIn(folder: string, ...args: string[]): string | undefined {
  return git('-c', 'safe.directory=*', '-c', 'core.fsmonitor=false', '-C', folder, ...args)
}

export function checkedOutCommit(repository: string): string | undefined {
  return gitIn(repository, 'rev-parse', '--verify', '--quiet', 'HEAD')
}

export function isTracked(file: string): boolean {
  return gitIn(dirname(file), 'ls-files', '--', basename(file)) !== undefined
}
