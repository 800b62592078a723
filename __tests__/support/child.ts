import { spawn } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { onCleanUp } from './cleanup.js'
import { cleanEnv, type Environment } from './environment.js'

export interface ChildOptions {
  cwd?: string
  /** Added to the clean environment. */
  env?: Environment
  /** In a process group of its own, all of which `kill` ends. */
  group?: boolean
}

export interface Exit {
  status: number | null
  signal: NodeJS.Signals | null
  stdout: string
  stderr: string
}

export async function until<T>(probe: () => T | Promise<T>, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs
  for (;;) {
    const value = await probe()
    if (value) return value
    if (Date.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${String(probe)}`)
    await sleep(10)
  }
}

/** Never synchronous: the child may be talking to a server in this very process. */
export function startChild(command: string, args: string[], { cwd, env, group = false }: ChildOptions = {}) {
  const child = spawn(command, args, { cwd, env: cleanEnv(env), stdio: ['ignore', 'pipe', 'pipe'], detached: group })
  let stdout = ''
  let stderr = ''
  let running = true
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text))
  const result = new Promise<Exit>((resolve, reject) => {
    child.on('error', reject)
    child.on('close', (status, signal) => {
      running = false
      resolve({ status, signal, stdout, stderr })
    })
  })

  async function kill() {
    if (!running || child.pid === undefined) return
    try {
      process.kill(group ? -child.pid : child.pid, 'SIGKILL')
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error
    }
    await result
  }

  /** Resolves with the match once either stream has shown `pattern`. */
  function waitFor(pattern: RegExp) {
    return until(() => {
      const match = pattern.exec(stdout) ?? pattern.exec(stderr)
      if (!match && !running) throw new Error(`${command} ended without printing ${pattern}:\n${stdout}${stderr}`)
      return match
    })
  }

  onCleanUp(kill)
  return { child, result, waitFor, kill }
}

export function runChild(command: string, args: string[], options?: ChildOptions) {
  return startChild(command, args, options).result
}
