import { expect, test } from '@jest/globals'
import { Estate } from '../../support/estate.js'
import { startProviderMirror } from '../../support/provider-mirror.js'
import { runAction } from '../../support/run.js'
import { describeWithTools } from '../../support/with-tools.js'

const ROOTS = ['a', 'b', 'c', 'd']

describeWithTools('providers of many roots', () => {
  test('are downloaded once', async () => {
    const [estate, mirror] = [new Estate(), await startProviderMirror()]
    for (const path of ROOTS) await estate.add(path)
    const { report } = await runAction({ cwd: estate.dir, inputs: { 'working-directory': ROOTS }, env: mirror.env })
    expect(report.roots.map(({ verdict }) => verdict)).toEqual(ROOTS.map(() => 'pass'))
    expect(mirror.downloads).toBe(1)
  })

  test('are not rewritten under a running plan when the lock files come from another platform', async () => {
    const [estate, mirror] = [new Estate(), await startProviderMirror()]
    for (const path of ROOTS) await estate.add(path, { files: { '.terraform.lock.hcl': mirror.foreignLockFile } })
    const { report } = await runAction({ cwd: estate.dir, inputs: { 'working-directory': ROOTS }, env: mirror.env })
    expect(report.roots.map(({ verdict, failure }) => failure?.message ?? verdict)).toEqual(ROOTS.map(() => 'pass'))
  })
})
