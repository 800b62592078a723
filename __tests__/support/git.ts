import { spawnSync } from 'node:child_process'
import { cleanEnv, type Environment } from './environment.js'

/** The person behind whatever a test does without naming anyone. */
export const MAINTAINER = 'maintainer'

export const emailOf = (login: string) => `${login}@users.noreply.github.com`

interface GitOptions {
  input?: string
  env?: Environment
}

export function tryGit(cwd: string, args: string[], { input, env }: GitOptions = {}) {
  const identity = ['-c', `user.name=${MAINTAINER}`, '-c', `user.email=${emailOf(MAINTAINER)}`]
  const result = spawnSync('git', [...identity, ...args], { cwd, input, env: cleanEnv(env), maxBuffer: 2 ** 28 })
  if (result.error) throw result.error
  return result
}

export function git(cwd: string, args: string[], options?: GitOptions) {
  const { status, stdout, stderr } = tryGit(cwd, args, options)
  if (status !== 0) throw new Error(`git ${args.join(' ')} failed:\n${stdout}${stderr}`)
  return stdout.toString().trimEnd()
}

/** The object that `revision` names, if any. */
export function resolveRevision(cwd: string, revision: string) {
  const { status, stdout } = tryGit(cwd, ['rev-parse', '--verify', '--quiet', '--end-of-options', revision])
  return status === 0 ? stdout.toString().trim() : undefined
}
