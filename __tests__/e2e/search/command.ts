// Runs one certgate command on a scene, and gathers what the oracle judges.
import { cpSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { startChild, until } from '../../support/child.js'
import { scratchDir } from '../../support/cleanup.js'
import { V8_FLAGS } from '../../support/environment.js'
import { PROJECT_ROOT, tools } from '../../support/tools.js'
import { inject } from './faults.js'
import { observe } from './truth.js'

const TIME_LIMIT_MS = 200_000
const OUTCOMES = ['nothing-due', 'awaiting-approval', 'renewed', 'unverified', 'deferred', 'blocked', 'failed']

/** A copy of dist/, which a rebuild during the search cannot change. */
export function copyBundle() {
  const dir = scratchDir()
  cpSync(join(PROJECT_ROOT, 'dist'), dir, { recursive: true })
  return dir
}

/** An orphan that nothing reaps stays as a zombie, which a signal of 0 would still find. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

function claimOf({ status, signal, stdout, stderr }, fault) {
  if (stdout === '' && fault?.kind.startsWith('SIG')) return { status: status ?? signal, headline: [], findings: [] }
  if (!stdout.startsWith('{'))
    throw new Error(`certgate ended (${status ?? signal}) without a report:\n${stdout}${stderr}`)
  const { verdict, failure: general, roots } = JSON.parse(stdout)
  const failures = [...roots.flatMap(({ failure }) => failure ?? []), ...(general ? [general] : [])]
  const outcomes = roots.map(({ rollout }) => rollout?.outcome)
  const findings = roots.flatMap((root) => root.findings)
  return {
    status,
    verdict,
    outcome: failures.length > 0 && roots.length > 1 ? 'failed' : OUTCOMES.findLast((one) => outcomes.includes(one)),
    reason: (failures.find(({ reason }) => reason !== 'dependency-failed') ?? failures[0])?.reason,
    skipsRoots: failures.some(({ reason }) => reason === 'dependency-failed'),
    headline: [
      ...roots.flatMap(({ path, rollout }) => rollout?.headline.map((line) => `[${path}] ${line}`) ?? []),
      ...failures.map(({ message }) => message),
    ],
    findings: findings.map(({ severity, rule, address, message }) => `${severity} ${rule} ${address}: ${message}`),
  }
}

async function runCertgate({ root, world, env, tool }, bundle, command) {
  world.write({ calls: '' })
  const args = [...V8_FLAGS, join(bundle, 'cli.cjs'), command, '--format=json', `--tool=${world.path(tool)}`]
  const cache = { NODE_COMPILE_CACHE: join(bundle, 'cache') }
  const { child, result, kill } = startChild(tools.node24, args, { cwd: root.dir, env: { ...env, ...cache } })
  world.write({ pid: `${child.pid}\n` })
  const timer = setTimeout(kill, TIME_LIMIT_MS)
  const exit = await result.finally(() => clearTimeout(timer))
  const lines = world.read('calls').split('\n').filter(Boolean)
  const calls = lines.map((line) => line.split(',')).map(([call, pid, plan]) => ({ call, pid, plan }))
  if (exit.signal) await until(() => !calls.some(({ pid }) => isRunning(pid)))
  return { exit, calls }
}

export async function runCommand(scene, { bundle, command, before, fault: planned }) {
  if (scene.choices.freshRunner) rmSync(scene.roots.at(-1).path('out'), { recursive: true, force: true })
  const lift = planned && (await inject(scene, planned))
  const { exit, calls } = await runCertgate(scene, bundle, command)
  const fault = (await lift?.()) ? planned : undefined
  const output = exit.stdout + exit.stderr
  return { command, fault, claim: claimOf(exit, fault), output, calls, before, after: await observe(scene) }
}
