import { lstatSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { badInput } from '../../base/errors.js'
import type { Options } from '../../config/options.js'
import { doubts, findings, nextSteps } from './advice.js'
import { loadHclParser } from '../../source/parser.js'
import { starterFiles } from './files.js'
import { survey } from './survey.js'
import { TOOLS } from './tools.js'

const KEPT =
  'A file that was kept may name other roots, or lack a permission. To get one that fits, move it away and run init again.'

/** Writes the workflows and a starter certgate.yml, and returns what to tell the user. */
export async function init(options: Options): Promise<string> {
  const { 'dry-run': dryRun, 'default-branch': defaultBranch } = options
  const tool = toolNamed(options.tool)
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

function toolNamed(name: string | undefined): (typeof TOOLS)[number] | undefined {
  const tool = TOOLS.find((known) => known === name?.toLowerCase())
  if (name && !tool) throw badInput(`\`--tool\` must be one of ${TOOLS.join(', ')}.`, 'See `certgate init --help`.')
  return tool
}

/** A dangling link counts too. */
function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined
}
