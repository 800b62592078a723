import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { CertgateError, badInput } from '../base/errors.js'
import { LIMITS } from '../base/limits.js'

// With these, code in a provider or a data source could read the token, set outputs or change later steps.
const WITHHELD = /^(?:INPUT_.*|STATE_.*|GITHUB_(?:OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)|ACTIONS_RUNTIME_TOKEN)$/
const STDERR_KEPT = 64 * 1024

export interface Invocation {
  binary: string
  args: readonly string[]
  directory: string
  env: Record<string, string | undefined>
  signal: AbortSignal
  /** Takes standard output line by line, in place of collecting it. */
  onLine?(line: string): void
}

export interface Exit {
  ok: boolean
  stdout: string
  stderr: string
}

export function cancelled(): CertgateError {
  return new CertgateError(
    'cancelled',
    'The run was cancelled.',
    'Run it again: the next run finishes what this one left.',
  )
}

export async function run(invocation: Invocation): Promise<Exit> {
  const { binary, args, directory, env, signal } = invocation
  if (signal.aborted) throw cancelled()
  const inherited = Object.entries(process.env).filter(([name]) => !WITHHELD.test(name))
  const child = spawn(binary, args, {
    cwd: directory,
    env: { ...Object.fromEntries(inherited), TF_IN_AUTOMATION: '1', TF_INPUT: '0', CHECKPOINT_DISABLE: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    // Out of the terminal's group, or Ctrl-C would reach it twice, and a second interrupt leaves the state locked.
    detached: process.platform !== 'win32',
  })
  const interrupt = (): void => {
    child.kill('SIGINT')
  }
  signal.addEventListener('abort', interrupt)
  const chunks: Buffer[] = []
  let [size, stderr] = [0, '']
  if (invocation.onLine) createInterface({ input: child.stdout }).on('line', (line) => invocation.onLine?.(line))
  else
    child.stdout.on('data', (chunk: Buffer) =>
      (size += chunk.length) <= LIMITS.planBytes ? chunks.push(chunk) : child.kill(),
    )
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => (stderr = (stderr + chunk).slice(-STDERR_KEPT)))
  try {
    const status = await new Promise<number | null>((resolve, reject) => child.on('error', reject).on('close', resolve))
    if (size > LIMITS.planBytes) {
      throw badInput(
        `The plan is larger than certgate's limit of ${LIMITS.planBytes / 1024 / 1024} MiB.`,
        'Split the root.',
      )
    }
    return { ok: status === 0, stdout: Buffer.concat(chunks).toString(), stderr }
  } finally {
    signal.removeEventListener('abort', interrupt)
  }
}
