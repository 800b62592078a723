import { readdirSync } from 'node:fs'
import { delimiter } from 'node:path'
import { expect, test } from '@jest/globals'
import { until } from '../../support/child.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { createRoot } from '../../support/repository.js'
import { runAction, runCli, startAction } from '../../support/run.js'
import { tools } from '../../support/tools.js'
import { describeEachTool, describeWithTools } from '../../support/with-tools.js'
import { age, applied, certificate, scan } from './roots.js'

describeEachTool('running the tool', (tool) => {
  test('a healthy root takes one plan, by the binary behind the wrapper, which gets no token or runner file', async () => {
    const root = await applied({ 'main.tf': certificate() }, tool)
    // As the setup actions lay it out: the wrapper has the tool's name, and copies what it prints into an output.
    const bin = new Folder(scratchDir())
    bin.write({
      [tool]: `#!/bin/sh\necho wrapper >> ${bin.path('calls')}\nexec ${bin.path(`${tool}-bin`)} "$@"\n`,
      [`${tool}-bin`]: `#!/bin/sh\necho "$1" >> ${bin.path('calls')}\nenv > ${bin.path('env')}\nexec ${root.binary} "$@"\n`,
    })
    const github = await FakeGitHub.start()
    const env = { PATH: [bin.dir, process.env.PATH].join(delimiter), [`${tool.toUpperCase()}_CLI_PATH`]: bin.dir }
    const { outputs } = await scan(root, { github, env, inputs: { tool } })
    expect(outputs.verdict).toBe('pass')
    expect(bin.read('calls')).toBe('init\nplan\nshow\n')
    expect(bin.read('env')).not.toMatch(/^(?:INPUT_|GITHUB_(?:OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)=)/m)
    expect(bin.read('env')).not.toContain(github.token)
    expect(github.writes()).toEqual([])
  })

  test('uses the workspace, var file and backend config, and refuses a workspace that does not exist', async () => {
    const main = `terraform {\n backend "local" {}\n}\nvariable "window" {}\n${certificate({ window: 'var.window' })}`
    const root = createRoot({ 'main.tf': main, 'vars/live.tfvars': 'window = 1200\n' }, { tool })
    await root.init('-backend-config=workspace_dir=states')
    await root.run('workspace', 'new', 'live')
    await root.apply('-var-file=vars/live.tfvars')
    age(root, 40, 'states/live/terraform.tfstate')
    root.write({ '.terraform': null })

    const flags = ['--tool', root.binary, '--var-file', 'vars/live.tfvars', '--backend-config', 'workspace_dir=states']
    const live = await runCli(['scan', ...flags, '--workspace', 'live'], { cwd: root.dir })
    expect(live.status).toBe(0)
    expect(live.stdout).toMatch(/due +40 days.*shop\.example\.com.*tls_self_signed_cert\.web/)
    expect(live.stderr).toContain('plan: refresh only')

    const typo = await runCli(['scan', ...flags, '--workspace', 'lvie'], { cwd: root.dir })
    expect(typo.status).toBe(2)
    expect(typo.stdout).toMatch(/lvie.* does not exist/)
    expect(readdirSync(root.path('states'))).toEqual(['live'])
  })
})

describeWithTools('Terraform', () => {
  test('is initialised anew for each workspace that has a backend of its own', async () => {
    const config = "roots:\n- path: .\n  workspaces: [a, b]\n  backend-config: 'workspace_dir=of-{workspace}'"
    const root = createRoot({
      'main.tf': 'terraform {\n backend "local" {}\n}',
      '.github/certgate.yml': config,
      'of-a/a/terraform.tfstate': '{"version":4,"serial":1,"lineage":"a","outputs":{"x":{"value":1,"type":"number"}}}',
      'of-b/b/terraform.tfstate': '{"version":4,"serial":1,"lineage":"b"}',
    })
    const { report } = await scan(root, { inputs: { notify: 'none' } })
    expect(report.roots).toMatchObject([
      { workspace: 'a', verdict: 'pass' },
      { workspace: 'b', verdict: 'pass' },
    ])
  })

  test('is stopped by a cancellation, which leaves no plan file and posts nothing', async () => {
    const main = 'data "external" "slow" {\n program = ["sh", "-c", "echo $$ > started; exec sleep 600"]\n}'
    const root = createRoot({ 'main.tf': main })
    const github = await FakeGitHub.start()
    const action = await startAction({ cwd: root.dir, github, inputs: { tool: tools.terraform } })
    await until(() => root.exists('started') && root.read('started'))
    action.child.kill('SIGINT')
    const { outputs, runnerTemp = '' } = await action.result
    expect(outputs).toMatchObject({ verdict: 'error', 'failure-reason': 'cancelled' })
    expect(() => process.kill(Number(root.read('started')), 0)).toThrow('ESRCH')
    expect(readdirSync(runnerTemp).filter((name) => name.startsWith('certgate-plans'))).toEqual([])
    expect(github.writes()).toEqual([])
  })
})

test("the runner reads no command in other people's text", async () => {
  const root = createRoot({
    'main.tf': certificate(),
    tool: '#!/bin/sh\nprintf "Error: oops\\n::add-mask::x\\n##[error]y\\n" >&2\nexit 1\n',
  })
  const { commands } = await runAction({ cwd: root.dir, inputs: { tool: root.path('tool'), notify: 'none' } })
  expect(commands.map(({ name }) => name).filter((name) => name !== 'stop-commands')).toEqual(['error'])
})
