import { parseArgs } from 'node:util'
import { badInput } from '../base/errors.js'
import { code, nearest } from '../base/text.js'
import { OPTION_NAMES, type OptionName } from './options.js'

const SWITCHES = ['rehearse', 'hold', 'dry-run', 'changed-only', 'github', 'help', 'version']
const LISTS = ['working-directory', 'var-file', 'backend-config', 'certificates', 'reports']
const NAMES = [...new Set([...OPTION_NAMES, ...SWITCHES, 'format', 'default-branch'])]

export type Flags = Partial<Record<OptionName | 'github' | 'help' | 'version' | 'format' | 'default-branch', string>>

/** Every input is a flag. A list's flag may be repeated; a switch may stand alone or take true or false. */
export function parseFlags(args: string[]): Flags {
  const options = Object.fromEntries(
    NAMES.map((name) => [name, { type: SWITCHES.includes(name) ? 'boolean' : 'string' } as const]),
  )
  const { tokens } = parseArgs({
    args,
    options: { ...options, help: { type: 'boolean', short: 'h' } },
    strict: false,
    tokens: true,
  })
  const flags: Record<string, string | undefined> = {}
  let lastSwitch: string | undefined
  for (const token of tokens) {
    if (token.kind === 'positional') {
      if (lastSwitch && /^(?:true|false)$/i.test(token.value)) flags[lastSwitch] = token.value
      else if (flags.command === undefined) flags.command = token.value
      else
        throw badInput(
          `${code(token.value)} is not a flag.`,
          'Name a root with `--working-directory`, and a plan with `--plan-json`.',
        )
    }
    lastSwitch = undefined
    if (token.kind !== 'option') continue
    const { name, rawName, value, inlineValue } = token
    if (!NAMES.includes(name)) {
      const meant = nearest(name, NAMES)
      throw badInput(
        `${code(rawName)} is not a flag of certgate.`,
        meant ? `Did you mean \`--${meant}\`?` : 'See `certgate --help`.',
      )
    }
    if (SWITCHES.includes(name)) lastSwitch = name
    else if (value === undefined || (!inlineValue && value.startsWith('--')))
      throw badInput(`${code(rawName)} needs a value.`, 'See `certgate --help`.')
    const earlier = LISTS.includes(name) ? flags[name] : undefined
    flags[name] = earlier ? `${earlier}\n${value ?? ''}` : (value ?? 'true')
  }
  return flags
}

export const HELP = `Usage: certgate <command> [flags]

Commands
  init       Write the workflows and a starter certgate.yml, report-only at first; never overwrites
  scan       Find certificates that are due, from a refresh-only plan (the default)
  plan       Judge what a change would do to certificates
  apply      Apply the root with renewals held back
  renew      Issue, bind and verify what is due
  discover   Print the root modules as a job matrix
  report     Merge the reports of a matrix

Setting up (init)
  --dry-run                  --tool terraform|tofu           --default-branch NAME

Roots
  --working-directory PATH   A root or a glob (repeatable; default: the current folder)
  --workspace NAME           --var-file FILE (repeatable)    --backend-config FILE|KEY=VALUE (repeatable)
  --environment NAME         Only this one of the \`environments\` in certgate.yml
  --tool terraform|tofu|terragrunt|PATH
  --plan-json FILE           Judge this \`show -json\` output and run nothing
  --config-file FILE         Default: .github/certgate.yml
  --parallel N               Roots at once (default: 4)

Judging
  --fail-on block|warn|never --now TIME                      --rehearse
  --format text|json         --report-file FILE

Applying and renewing
  --dry-run                  --break-glass REASON            --hold false
  --certificates ADDRESS     Renew it now, due or not (repeatable)
  --approval none|pull-request
  --lock-timeout 5m          --verify-timeout 10m

GitHub (only with --github, --token or --notify; reads GITHUB_TOKEN and GITHUB_REPOSITORY)
  --notify issue|pull-request|none                           --comment-key KEY

Matrices
  --changed-only             --max-jobs N                    --matrix JSON    --reports PATH (repeatable)

Exit status: 0 pass or warn, 1 blocked or a failed apply, 2 could not judge.`
