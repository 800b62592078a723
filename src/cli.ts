import manifest from '../package.json' with { type: 'json' }
import { optimiseLess } from './base/compiler.js'
import { badInput } from './base/errors.js'
import { execute, failedReport, saveReport, type Result } from './commands/execute.js'
import { init } from './commands/init/init.js'
import { HELP, parseFlags } from './config/flags.js'
import { jsonOf } from './report/formats/json.js'
import { logLine, renderText } from './report/formats/terminal.js'
import { exitStatus } from './report/result.js'

function log(line: string): void {
  process.stderr.write(`${logLine(line)}\n`)
}

/** Returns text where there is no report. */
async function dispatch(args: string[]): Promise<Result | string> {
  const { help, version, ...flags } = parseFlags(args)
  const { command, ...others } = flags
  if (help ?? command === 'help') return HELP
  if (version) return manifest.version
  if (command === 'init') return init(others)
  const { github, format = 'text', 'default-branch': defaultBranch, ...given } = flags
  if (defaultBranch !== undefined) throw badInput('`--default-branch` is only for `init`.', 'Leave it out.')
  if (format !== 'text' && format !== 'json') throw badInput('`--format` must be text or json.', 'Correct the flag.')
  const online = github ? github !== 'false' : given.token !== undefined || (given.notify ?? 'none') !== 'none'
  const result = await execute({ ...given, token: given.token ?? process.env.GITHUB_TOKEN ?? '' }, { log, online })
  if (given['report-file']) saveReport(result.report, given['report-file'])
  return result
}

async function main(args: string[]): Promise<void> {
  const result = await dispatch(args).catch((thrown: unknown): Result => ({
    report: { ...failedReport(args[0], thrown), ...(args[0] === 'init' && { command: 'init' }) },
  }))
  if (typeof result === 'string') {
    process.stdout.write(`${result}\n`)
    return
  }
  // Read from the words themselves, so that a mistyped flag still gets its error as JSON.
  const asJson = args.some((word, at) => word === '--format=json' || (word === 'json' && args[at - 1] === '--format'))
  for (const text of asJson ? jsonOf(result.report) : [`${renderText(result.report)}\n`]) process.stdout.write(text)
  process.exitCode = exitStatus(result.report, result.options?.['fail-on'] ?? 'block')
}

// A reader that has seen enough, such as `head`, must not stop a running apply.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined)
optimiseLess()
void main(process.argv.slice(2))
