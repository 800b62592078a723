import { X509Certificate } from 'node:crypto'
import { beforeAll, expect, test } from '@jest/globals'
import type { Files } from '../../support/folder.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { BLOCKS, startHcp } from '../../support/hcp.js'
import { Repository, createRoot } from '../../support/repository.js'
import { runAction, runCli } from '../../support/run.js'
import { tools } from '../../support/tools.js'
import { describeEachTool, describeWithTools, testOnlyOn } from '../../support/with-tools.js'

const CERTIFICATE = 'tls_self_signed_cert.web'
const MAIN = `variable "names" {
  type    = list(string)
  default = ["shop.example.com", "www.example.com"]
}
resource "tls_private_key" "web" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = var.names
  validity_period_hours = 2160
  early_renewal_hours   = 720
  allowed_uses          = ["server_auth"]
}
`
const inDays = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString()

function fingerprintIn(state = '') {
  const pem = JSON.parse(state).resources.at(-1).instances[0].attributes.cert_pem
  return new X509Certificate(pem).fingerprint256.replaceAll(':', '').toLowerCase()
}

describeEachTool('HCP Terraform', (tool) => {
  const onTerraform = testOnlyOn('terraform', tool)
  let state: string
  beforeAll(async () => {
    const root = createRoot({ 'main.tf': MAIN }, { tool })
    await root.apply()
    state = root.read('terraform.tfstate')
  })

  async function start(block: keyof typeof BLOCKS, workspace: Parameters<typeof startHcp>[0] = {}, files: Files = {}) {
    const hcp = await startHcp({ state, ...workspace })
    const { dir: cwd } = new Repository({ 'main.tf': MAIN, 'hcp.tf': BLOCKS[block], ...files })
    const cli = async (...args: string[]) => {
      const run = await runCli([...args, '--tool', tool, '--format', 'json'], { cwd, env: hcp.env })
      return { ...run, root: run.report.roots[0] }
    }
    return { hcp, cwd, cli }
  }

  for (const block of ['cloud', 'remote'] as const) {
    test(`${block}: scan reads the state, and apply and renew start no run`, async () => {
      const { hcp, cli } = await start(block, { vcs: block === 'cloud' })
      const { root } = await cli('scan', '--now', inDays(70))
      expect(root.certificates).toMatchObject([{ fingerprint: fingerprintIn(state), status: 'due' }])
      expect(root.findings).toMatchObject([{ fix: expect.stringContaining('start a run in HCP Terraform') }])
      for (const command of [['apply'], ['renew', '--certificates', CERTIFICATE]]) {
        const refused = await cli(...command)
        expect(refused).toMatchObject({ status: 2, root: { failure: { reason: 'remote-runs' } } })
      }
      expect(hcp.writes).toEqual([])
    })

    test(`${block}: with local execution it is an ordinary root`, async () => {
      const { hcp, cli } = await start(block, { mode: 'local' })
      const { root } = await cli('renew', '--certificates', CERTIFICATE)
      expect(root).toMatchObject({ verdict: 'pass', rollout: { outcome: 'renewed' } })
      expect(fingerprintIn(hcp.workspace.state)).not.toBe(fingerprintIn(state))
      expect(hcp.runs).toEqual([])
    })
  }

  onTerraform('plan checks a speculative run, also where the workspace is connected to a repository', async () => {
    const { hcp, cli } = await start(
      'cloud',
      { mode: 'agent', vcs: true },
      { 'a.tfvars': 'names = ["shop.example.com"]' },
    )
    expect((await cli('plan')).root).toMatchObject({ verdict: 'pass' })
    const { root } = await cli('plan', '--var-file', 'a.tfvars')
    expect(root.findings.map(({ rule }) => rule)).toContain('names-dropped')
    expect(hcp.runs).toEqual([{ canBeApplied: false }, { canBeApplied: false }])
  })

  onTerraform('a remote plan that fails gives its error, without the lines that it quotes', async () => {
    const broken = { 'more.tf': 'output "port" { value = tonumber("hunter2-is-secret") }\n' }
    const { status, root, stdout, stderr } = await (await start('cloud', {}, broken)).cli('plan')
    expect(status).toBe(2)
    expect(root.failure.message).toMatch(/Invalid function argument.*more\.tf:1/)
    expect(stdout + stderr).not.toContain('hunter2')
  })

  onTerraform('a token that may only read will do for scan, and plan names the access that it needs', async () => {
    const { hcp, cli } = await start('cloud', { access: 'read' })
    expect((await cli('scan')).root.verdict).toBe('pass')
    for (const access of ['read', 'plan']) {
      hcp.workspace.access = access
      expect((await cli('plan')).root.failure.remedy).toContain('admin access')
    }
  })

  onTerraform('plan starts no run whose plan it could not read', async () => {
    const { hcp, cli } = await start('remote')
    expect((await cli('plan')).root.failure.remedy).toContain('`cloud` block')
    expect(hcp.writes).toEqual([])
  })

  onTerraform('a due certificate gets an issue, which a state without that certificate does not close', async () => {
    const { hcp, cwd } = await start(
      'cloud',
      {},
      {
        '.github/certgate.yml': 'notify: pull-request\nroots: { path: ., environments: { name: prod } }',
      },
    )
    const github = await FakeGitHub.start()
    const scan = (days: number) => runAction({ cwd, github, env: hcp.env, inputs: { now: inDays(days) } })
    await scan(70)
    expect(github.pulls).toEqual([])
    const whole = JSON.parse(state)
    for (const damaged of [undefined, JSON.stringify({ ...whole, resources: whole.resources.slice(0, 1) })]) {
      hcp.workspace.state = damaged
      expect((await scan(0)).outputs.verdict).toBe('warn')
      expect(github.issues).toMatchObject([{ state: 'open' }])
    }
    hcp.workspace.state = state
    await scan(0)
    expect(github.issues).toMatchObject([{ state: 'closed' }])
  })
})

describeWithTools(
  'a Terragrunt unit in HCP Terraform',
  () => {
    test('gets only speculative runs, and one that is made from mock outputs does not pass', async () => {
      const hcp = await startHcp()
      const repository = new Repository({
        'web/main.tf': MAIN,
        'web/terragrunt.hcl': `terraform_binary = "terraform"
generate "hcp" {
  path      = "hcp.tf"
  if_exists = "overwrite"
  contents  = <<-END
${BLOCKS.cloud}END
}
dependency "dns" {
  config_path  = "../dns"
  mock_outputs = { names = ["mock.example.com"] }
}
inputs = { names = dependency.dns.outputs.names }
`,
        'dns/main.tf': 'output "names" { value = ["shop.example.com"] }',
        'dns/terragrunt.hcl': 'terraform_binary = "terraform"',
      })
      const cli = async (command: string) => {
        const args = [command, '--working-directory', 'web', '--tool', tools.terragrunt, '--format', 'json']
        return (await runCli(args, { cwd: repository.dir, env: hcp.env })).report.roots[0]
      }
      expect(await cli('apply')).toMatchObject({ failure: { reason: 'remote-runs' } })
      expect(await cli('plan')).toMatchObject({ findings: [{ rule: 'mock-outputs' }] })
      expect(hcp.runs).toEqual([{ canBeApplied: false }])

      repository.write({ '.github/certgate.yml': 'roots: { path: web, environments: { name: prod } }' })
      expect((await cli('scan')).failure.message).toContain('cannot have `environments`')
    })
  },
  ['estate'],
)

describeWithTools(
  'HCP Terraform with a Terraform older than 1.6',
  () => {
    test('plan starts no run whose plan it could not read, and works with local execution', async () => {
      const hcp = await startHcp()
      const { dir: cwd } = new Repository({ 'main.tf': MAIN, 'hcp.tf': BLOCKS.cloud })
      const plan = () => runCli(['plan', '--tool', tools.oldTerraform], { cwd, env: hcp.env })
      expect(await plan()).toMatchObject({ status: 2, stdout: expect.stringContaining('1.6 or later') })
      hcp.workspace.mode = 'local'
      expect((await plan()).status).toBe(0)
      expect(hcp.runs).toEqual([])
    })
  },
  ['old'],
)
