import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from '@jest/globals'
import { runChild } from '../../support/child.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { Repository } from '../../support/repository.js'
import { PROJECT_ROOT } from '../../support/tools.js'
import { stateWith } from './roots.js'

let clone: Repository

async function npm(cwd: string, ...args: string[]) {
  const quiet = ['--offline', '--no-audit', '--no-fund', '--no-update-notifier']
  const { status, stdout, stderr } = await runChild('npm', [...args, ...quiet], { cwd })
  if (status !== 0) throw new Error(stderr)
  return stdout.trim()
}

beforeAll(() => {
  clone = new Repository()
  for (const name of ['package.json', 'package-lock.json', 'action.yml', 'LICENSE', 'dist', 'schema']) {
    cpSync(join(PROJECT_ROOT, name), clone.path(name), { recursive: true })
  }
  clone.commit()
})

test.each([
  ['npm pack', async () => clone.path(await npm(clone.dir, 'pack'))],
  ['a git URL', () => Promise.resolve(`git+file://${clone.dir}`)],
])('installed from %s, with no registry at hand, certgate scan works', async (_, source) => {
  const project = new Folder(scratchDir()).write({ 'package.json': '{}', 'state.json': stateWith(20) })
  await npm(project.dir, 'install', await source())
  const command = project.path('node_modules/.bin/certgate')
  const { status, stdout } = await runChild(command, ['scan', '--plan-json', 'state.json'], { cwd: project.dir })
  expect(status).toBe(0)
  expect(stdout).toContain('certificate-due')
})
