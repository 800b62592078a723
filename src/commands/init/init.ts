import { lstatSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as v from 'valibot'
import { badInput } from '../../base/errors.js'
import type { Flags } from '../../config/flags.js'
import { choice, flag, text } from '../../config/scalars.js'
import { doubts, findings, nextSteps } from './advice.js'
import { loadHclParser } from '../../source/parser.js'
import { starterFiles } from './files.js'
import { survey } from './survey.js'
import { TOOLS } from './tools.js'

const KEPT =
  'A file that was kept may name other roots, or lack a permission. To get one that fits, move it away and run init again.'

const flagsSchema = v.strictObject(
  {
    'dry-run': v.optional(flag, false),
    tool: v.optional(choice(TOOLS)),
    'default-branch': v.optional(v.pipe(text, v.regex(/^[^\s~^:?*[\\]+$/, 'must be the name of a branch'))),
  },
  'is not a flag of `init`',
)

/** Writes the workflows and a starter certgate.yml, and returns what to tell the user. */
export async function init(flags: Flags): Promise<string> {
  const { 'dry-run': dryRun, tool, 'default-branch': defaultBranch } = parse(flags)
  await loadHclParser()
  const found = survey({ tool, defaultBranch })
  const outcomes = Object.entries(starterFiles(found)).map(([path, content]) => {
    // A `.yml` beside a `.yaml` would shadow the settings, or run the workflow twice.
    const present = [path, path.replace(/yml$/, 'yaml')].find((name) => isTaken(join(found.top, name)))
    if (present) return `Kept ${present}, which already exists.`
    if (dryRun) return `Would write ${path}`
    const file = join(found.top, path)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, content, { flag: 'wx' })
    return `Wrote ${path}`
  })
  const kept = outcomes.filter((line) => line.startsWith('Kept')).length
  const advice = kept === outcomes.length ? ['Nothing to write.'] : [...doubts(found), ...nextSteps(found)]
  return [...findings(found), '', ...outcomes, ...(kept > 0 ? [KEPT] : []), '', ...advice].join('\n')
}

function parse(flags: Flags): v.InferOutput<typeof flagsSchema> {
  const result = v.safeParse(flagsSchema, flags)
  if (result.success) return result.output
  const [issue] = result.issues
  throw badInput(`\`--${v.getDotPath(issue) ?? ''}\` ${issue.message}.`, 'See `certgate --help`.')
}

/** A dangling link counts too. */
function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined
}
