import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import * as v from 'valibot'
import { groupBy, unique } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { LIMITS } from '../base/limits.js'
import { codeList } from '../base/text.js'
import { readText } from '../config/files.js'
import { rootsAt, type Root } from '../config/settings.js'
import { VERDICTS, rootName, rootReport, wholeReport, type Report, type RootReport } from '../report/report.js'
import { parseReport } from '../report/stored.js'
import { publishComment, publishScan } from './publish.js'
import type { Run } from './run.js'

const matrixSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ include: v.array(v.object({ 'working-directory': v.string() })) }),
)

export async function report(run: Run): Promise<Report> {
  const expected = expectedRoots(run)
  const legs = reportFiles(run.settings.options.reports).map((file) =>
    parseReport(file, readText(file, LIMITS.planBytes)),
  )
  const commands = unique(legs.map(({ command }) => command))
  if (commands.length > 1)
    throw badInput(`The reports come from different commands: ${codeList(commands)}.`, 'Merge each command by itself.')
  const found = [
    ...groupBy(
      legs.flatMap(({ roots }) => roots),
      rootName,
    ).values(),
  ].flatMap(
    // Of two reports of one root, the worse one stands.
    (twins) => twins.sort((a, b) => VERDICTS.indexOf(b.verdict) - VERDICTS.indexOf(a.verdict)).slice(0, 1),
  )
  const missing = expected.filter(
    ({ path, workspace }) =>
      !found.some((root) => root.path === path && root.workspace === (workspace ?? root.workspace)),
  )
  const roots = [...found, ...missing.map(missingReport)].sort((a, b) => (rootName(a) < rootName(b) ? -1 : 1))
  const isPlan = commands[0] ? commands[0] === 'plan' : run.front.event.baseSha !== undefined
  const merged = !isPlan && (commands[0] ?? 'scan') === 'scan' ? await publishScan(run, roots) : run.report(roots)
  const whole = wholeReport({ ...merged, failure: merged.failure ?? legs.find(({ failure }) => failure)?.failure })
  return isPlan ? publishComment(run, whole) : whole
}

function expectedRoots({ settings }: Run): Root[] {
  const matrix = v.safeParse(matrixSchema, settings.options.matrix)
  if (!matrix.success) {
    throw badInput(
      '`report` needs the `matrix` that `discover` gave, to know which legs to expect.',
      'Pass that output on. If it is empty, the `discover` job failed.',
    )
  }
  return matrix.output.include
    .flatMap((leg) => leg['working-directory'].split('\n'))
    .flatMap((path) => rootsAt(resolve(path), settings))
}

function reportFiles(patterns: readonly string[]): string[] {
  const found = patterns.flatMap((pattern) => {
    if (!existsSync(pattern)) return globSync(pattern, { absolute: true })
    return statSync(pattern).isDirectory()
      ? globSync('**/*.json', { cwd: pattern, absolute: true })
      : [resolve(pattern)]
  })
  return unique(found).sort()
}

function missingReport({ path, workspace = 'default' }: Root): RootReport {
  const failure = {
    reason: 'missing-report',
    message: 'No report came from the job of this root, so nothing is known of its certificates.',
    remedy: 'Look at that job: it was cancelled, failed before certgate ran, or did not upload its report.',
  } as const
  return rootReport({ path, workspace, certificates: [], findings: [], failure })
}
