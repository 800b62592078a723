import { expect, test } from '@jest/globals'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { runbookCommands } from '../support/runbook.js'
import { PROJECT_ROOT } from '../support/tools.js'

const FOLDER = join(PROJECT_ROOT, '__tests__/e2e/runbook')

test.each([...runbookCommands()].filter(([, commands]) => commands.length > 0))(
  'a test runs the commands of the runbook under "%s"',
  (heading) => {
    const tests = readdirSync(FOLDER).map((name) => readFileSync(join(FOLDER, name), 'utf8'))
    expect(tests.filter((text) => text.includes(`followRunbook('${heading}'`))).not.toEqual([])
  },
)
