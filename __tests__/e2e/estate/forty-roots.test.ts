import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from '@jest/globals'
import { actionFiles, runWorkflow } from '../../support/act.js'
import { Estate } from '../../support/estate.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { runAction } from '../../support/run.js'
import { PROJECT_ROOT } from '../../support/tools.js'
import { describeWithTools } from '../../support/with-tools.js'

const WORKFLOW = '.github/workflows/many-roots.yml'
const EXAMPLE = readFileSync(join(PROJECT_ROOT, 'examples/workflows/many-roots.yml'), 'utf8')

const PATHS = Array.from({ length: 40 }, (_, number) => `roots/r${10 + number}`)
const DUE = ['roots/r12', 'roots/r31', 'roots/r47']
const SHARING = ['roots/r30', 'roots/r31']
const BROKEN = 'roots/r25'

async function pushed(paths: string[]) {
  const [repository, github] = [new Estate({ [WORKFLOW]: EXAMPLE, ...actionFiles() }), await FakeGitHub.start()]
  for (const path of paths) {
    await repository.add(path, { due: DUE.includes(path), shared: SHARING.includes(path), broken: path === BROKEN })
  }
  repository.edit(WORKFLOW, 'max-jobs: 256', 'max-jobs: 2')
  github.push(repository)
  return { repository, github }
}

function expectTheRightResult(roots: { path: string; verdict: string; certificates: [] }[], github: FakeGitHub) {
  const verdictOf = (path: string) => (path === BROKEN ? 'error' : DUE.includes(path) ? 'warn' : 'pass')
  expect(roots.map(({ path, verdict, certificates }) => [path, verdict, certificates.length])).toEqual(
    PATHS.map((path) => [path, verdictOf(path), path === BROKEN ? 0 : 1]),
  )
  expect(github.issues.map(({ title }) => /roots\/r\d+/.exec(title)?.[0]).sort()).toEqual([...DUE, BROKEN].sort())
}

describeWithTools('40 roots, some due, one broken and two sharing a module, in one step', () => {
  test('give the right result', async () => {
    const { repository, github } = await pushed(PATHS)
    const { report, status } = await runAction({ cwd: repository.dir, github, inputs: { 'working-directory': '**' } })
    expectTheRightResult(report.roots, github)
    expect(status).toBe(1)
  }, 600_000)
})

describeWithTools(
  'the workflow for many roots',
  () => {
    test('gives the right result for the same 40 roots', async () => {
      const scene = await pushed(PATHS)
      const { job, legs, artifacts } = await runWorkflow(WORKFLOW, scene)
      expect(job('report').outputs).toMatchObject({ verdict: 'error', 'failure-reason': 'init-failed' })
      expect([legs('check').length, job('report').result]).toEqual([2, 'failure'])
      expectTheRightResult(JSON.parse(artifacts.read('inventory/inventory.json')).roots, scene.github)
    }, 600_000)

    test('fails `report` when a leg dies before certgate runs', async () => {
      const scene = await pushed(PATHS.slice(0, 2))
      const dies = `- if: matrix.name == '${PATHS[1]}'\n        run: exit 1`
      scene.github.push(scene.repository.edit(WORKFLOW, /# Log in .*/, dies))
      const { job } = await runWorkflow(WORKFLOW, scene)
      expect(job('report')).toMatchObject({ result: 'failure', outputs: { 'failure-reason': 'missing-report' } })
      expect(scene.github.issues).toMatchObject([{ title: expect.stringContaining(`${PATHS[1]}`) }])
    }, 300_000)

    test('plans only the touched roots of a pull request, and comments once', async () => {
      const { repository, github } = await pushed(['roots/r12', ...SHARING])
      repository.git('switch', '--quiet', '--create', 'change')
      github.push(repository.write({ 'modules/certificate/release.tf': 'resource "terraform_data" "release" {}\n' }))
      const pull = github.addPull({ head: 'change' })
      const event = github.pullRequestEvent(pull.number)
      const { job, legs } = await runWorkflow(WORKFLOW, { repository, github, event })
      expect(
        legs('check')
          .map(({ matrix }) => matrix.name)
          .sort(),
      ).toEqual(SHARING)
      expect(job('report')).toMatchObject({ result: 'success', outputs: { verdict: 'warn' } })
      expect(pull.comments).toMatchObject([{ body: expect.stringContaining('roots/r31') }])
      expect(github.issues).toEqual([])
    }, 300_000)
  },
  ['act'],
)
