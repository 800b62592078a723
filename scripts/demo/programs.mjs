import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'

export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** The caller's workspace, arguments and webhook have no place here. Where it gets its providers does. */
const isLeftOut = (name) => /^(?:TF_(?!CLI_CONFIG_FILE$)|CERTGATE_|GITHUB_)/.test(name)
const ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isLeftOut(name)))

/** Throws where the program ends otherwise than the demo says that it will. */
export function run(program, args, { cwd, env, status = 0 } = {}) {
  const exit = spawnSync(program, args, { cwd, env: { ...ENV, CHECKPOINT_DISABLE: '1', ...env }, encoding: 'utf8' })
  if (exit.error) throw exit.error
  if (exit.signal === 'SIGINT') process.exit(130)
  if (exit.status === status) return exit
  const ending = exit.signal ?? `status ${exit.status}`
  throw new Error(`${exit.stdout}${exit.stderr}\n\`${[program, ...args].join(' ')}\` ended with ${ending}.`.trim())
}

export function certgate(args, options) {
  return run(process.execPath, [inProject('dist/cli.cjs'), ...args], options).stdout
}
