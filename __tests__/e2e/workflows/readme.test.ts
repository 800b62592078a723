import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from '@jest/globals'
import { actionFiles, runWorkflow } from '../../support/act.js'
import { deployDueRoot } from '../../support/due-root.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { PROJECT_ROOT } from '../../support/tools.js'
import { startVault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'

const WORKFLOW = '.github/workflows/certgate-scan.yml'

describeWithTools(
  "the README's workflow",
  () => {
    test('opens an issue for a due certificate, pasted as it stands', async () => {
      const [, pasted = ''] = /```yaml\n([^]*?)```/.exec(readFileSync(join(PROJECT_ROOT, 'README.md'), 'utf8')) ?? []
      const vault = await startVault()
      const { repository } = await deployDueRoot(vault)
      const github = await FakeGitHub.start()
      github.push(repository.write({ [WORKFLOW]: pasted, ...actionFiles() }))
      expect(await runWorkflow(WORKFLOW, { repository, github, env: vault.env })).toMatchObject({ status: 0 })
      expect(github.issues).toMatchObject([{ state: 'open', title: expect.stringContaining('www.example.com') }])
    })
  },
  ['act'],
)
