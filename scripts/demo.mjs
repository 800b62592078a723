// Applies examples/due-certificate in a scratch copy, and scans it. Needs no node_modules, account or token.
// Arguments go to `certgate scan`: npm run demo -- --format json
import { spawnSync } from 'node:child_process'
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url))
const DAYS_AHEAD = 70

const terraform = inProject('.tools/demo/bin/terraform')
const folder = mkdtempSync(join(tmpdir(), 'certgate-demo-'))
process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
// The caller's own workspace, arguments or data folder have no place here.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TF_')))
Object.assign(env, { TF_CLI_CONFIG_FILE: inProject('.tools/terraformrc'), CHECKPOINT_DISABLE: '1' })

function run(command, args, stdout) {
  const { status } = spawnSync(command, args, { cwd: folder, env, stdio: ['ignore', stdout, 'inherit'] })
  if (status !== 0) process.exit(status ?? 1)
}

run(process.execPath, [inProject('scripts/setup-tools.mjs'), 'demo'], process.stderr)

console.error(
  '\nApplying examples/due-certificate in a scratch folder: a 90-day certificate, and a file that serves it.',
)
copyFileSync(inProject('examples/due-certificate/main.tf'), join(folder, 'main.tf'))
run(terraform, ['init', '-input=false'], 'ignore')
run(terraform, ['apply', '-input=false', '-auto-approve'], 'ignore')

const now = new Date(Date.now() + DAYS_AHEAD * 86_400_000).toISOString().slice(0, 10)
console.error(`Scanning it as if ${DAYS_AHEAD} days had passed.\n\n$ certgate scan --now ${now}`)
const scan = ['scan', '--tool', terraform, '--now', now, ...process.argv.slice(2)]
run(process.execPath, [inProject('dist/cli.cjs'), ...scan], 'inherit')
