import { expect, test } from '@jest/globals'
import { actionFiles, runWorkflow } from '../../support/act.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { Repository } from '../../support/repository.js'
import { describeWithTools } from '../../support/with-tools.js'

const WORKFLOW = `
on: workflow_dispatch
jobs:
  leg:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        name: [a, b]
    steps:
      - uses: hashicorp/setup-terraform@v4
      - run: echo \${{ matrix.name }} > note.txt
      - uses: actions/upload-artifact@v7
        with: { name: 'note-\${{ matrix.name }}', path: note.txt }
  gather:
    needs: leg
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with: { pattern: note-*, path: notes }
      - run: echo "notes=$(cat notes/*/note.txt | xargs)" >> "$GITHUB_OUTPUT"
  never:
    if: vars.ON == 'true'
    runs-on: ubuntu-latest
    steps:
      - run: 'true'
  refused:
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/certgate
        with: { plan-json: absent.json }
`

describeWithTools(
  'the act runner',
  () => {
    test('passes artifacts between jobs, reports results and outputs, and enforces permissions', async () => {
      const github = await FakeGitHub.start()
      const repository = new Repository({ 'workflow.yml': WORKFLOW, ...actionFiles() })
      github.push(repository)
      const run = await runWorkflow('workflow.yml', { repository, github, event: { name: 'workflow_dispatch' } })
      expect(run.legs('leg').map(({ result }) => result)).toEqual(['success', 'success'])
      expect(run.job('gather')).toMatchObject({ result: 'success', outputs: { notes: 'a b' } })
      expect(run.job('never').result).toBe('skipped')
      expect(run.job('refused')).toMatchObject({ result: 'failure', log: expect.stringContaining('issues: write') })
    })
  },
  ['act'],
)
