// The user's environment, flags, variables and workspaces. The truth is what a provisioner or the state has.
import { readdirSync } from 'node:fs'
import { expect, test } from '@jest/globals'
import { createRoot } from '../../support/repository.js'
import type { Root } from '../../support/root.js'
import { runAction, runCli } from '../../support/run.js'
import { describeEachTool, describeWithTools } from '../../support/with-tools.js'
import { Estate, unit } from '../terragrunt/estate.js'
import { age, applied, certificate } from './roots.js'

const step = (command: string) =>
  `resource "terraform_data" "step" {\n  provisioner "local-exec" { command = ${JSON.stringify(command)} }\n}\n`

const cli = (root: Root, args: string, env = {}) =>
  runCli([...args.split(' '), '--tool', root.binary], { cwd: root.dir, env })

describeWithTools("the user's environment", () => {
  test("reaches a provisioner whole, without the action's inputs", async () => {
    const names = ['STATE_BUCKET', 'INPUT_DIR', 'TF_LOGIN', 'TF_LOG_BUCKET', 'TF_IN_AUTOMATION']
    const env = Object.fromEntries(names.map((name) => [name, 'mine']))
    const root = createRoot({ 'main.tf': step('env > seen') })
    const inputs = { command: 'apply', notify: 'none' }
    expect(await runAction({ cwd: root.dir, env, inputs })).toMatchObject({ status: 0 })
    expect(root.read('seen').split('\n')).toEqual(expect.arrayContaining(names.map((name) => `${name}=mine`)))
    expect(root.read('seen').match(/^INPUT_.*/gm)).toEqual(['INPUT_DIR=mine'])
  })

  test('cannot narrow a scan, or have an apply take the whole root for a part', async () => {
    const root = await applied({ 'main.tf': certificate() })
    age(root, 20)
    const state = root.write({ 'step.tf': step('true') }).read('terraform.tfstate')
    const scan = await cli(root, 'scan', { TF_CLI_ARGS_plan: '-target terraform_data.step -refresh=false' })
    expect([scan.status, scan.stdout]).toEqual([0, expect.stringContaining('certificate-due')])
    const apply = await cli(root, 'apply', { TF_CLI_ARGS_apply: '-target=tls_private_key.web' })
    expect([apply.status, root.read('terraform.tfstate')]).toEqual([2, state])
  })

  test('has its var files masked in errors', async () => {
    const main = 'variable "db" {}\nlocals { a = tonumber(var.db) }\noutput "a" { value = local.a }'
    const root = createRoot({ 'main.tf': main, 'vars/a b': 'db = "x7-Marmalade-91"' })
    const { stdout } = await cli(root, 'scan', { TF_CLI_ARGS_plan: '-var-file "vars/a b"' })
    expect(stdout).toMatch(/cannot convert.*\*\*\*/)
  })
})

describeWithTools(
  'TF_CLI_ARGS',
  () => {
    test.each(['terraform', 'oldTerraform', 'tofu'] as const)('gives its variables to an apply on %s', async (tool) => {
      const variables = ['a', 'b', 'c'].map((name) => `variable "${name}" { default = "unset" }\n`).join('')
      const main = variables + step('echo ${var.a} ${var.b} ${var.c} > seen')
      const root = createRoot({ 'main.tf': main, 'a.vars': 'a = "all"' }, { tool })
      const env = {
        TF_CLI_ARGS: '-var-file a.vars -parallelism=2 -input=false',
        TF_CLI_ARGS_plan: `-detailed-exitcode -out=mine -var 'b=from plan'`,
        TF_CLI_ARGS_apply: '-auto-approve -var=c=apply',
      }
      expect(await cli(root, 'apply', env)).toMatchObject({ status: 0 })
      expect([root.read('seen'), root.exists('mine')]).toEqual(['all from plan apply\n', false])
    })
  },
  ['old'],
)

describeWithTools("Terraform's `const` and ephemeral variables", () => {
  test('reach every command of a renewal', async () => {
    const main = `variable "edge" {\n type = string\n const = true\n}
variable "session" {\n type = string\n ephemeral = true\n}
module "edge" { source = "./\${var.edge}" }`
    const root = createRoot({ 'main.tf': main, 'v2/main.tf': certificate(), 'prod.vars': 'edge = "v2"' })
    await root.init('-var-file=prod.vars')
    await root.apply('-var-file=prod.vars', '-var=session=a')
    const old = age(root, 20)
    const renewed = await cli(root, 'renew --var-file prod.vars', { TF_CLI_ARGS_plan: '-var session=b' })
    expect(renewed).toMatchObject({ status: 0 })
    const { resources } = JSON.parse(root.read('terraform.tfstate'))
    expect(resources.map(({ type }) => type)).toEqual(['tls_private_key', 'tls_self_signed_cert'])
    expect(resources[1].instances[0].attributes.cert_pem).not.toBe(old.pem)
  })
})

describeEachTool('a variable that `init` needs', (tool) => {
  test('reaches it from the flags of `plan`', async () => {
    const main = `variable "edge" {\n type = string\n ${tool === 'tofu' ? '' : 'const = true'}\n}
module "edge" { source = "./\${var.edge}" }`
    const root = createRoot({ 'main.tf': main, 'v2/main.tf': step('touch seen') }, { tool })
    const { status } = await cli(root, 'apply', { TF_CLI_ARGS_plan: '-var edge=v2' })
    expect([status, root.exists('seen')]).toEqual([0, true])
  })
})

describeEachTool('a misspelt workspace', (tool) => {
  test.each([
    ['an input', '', 'apply --workspace prodd', {}],
    ['TF_WORKSPACE', 'terraform {\n backend "local" {}\n}\n', 'apply', { TF_WORKSPACE: 'prodd' }],
  ])('in %s is not created', async (_, backend, args, env) => {
    const root = createRoot({ 'main.tf': backend + step('touch seen'), 'terraform.tfstate.d/prod/.keep': '' }, { tool })
    const { status, stdout } = await cli(root, args, env)
    expect([status, stdout]).toEqual([2, expect.stringContaining('Did you mean `prod`?')])
    expect([readdirSync(root.path('terraform.tfstate.d')), root.exists('seen')]).toEqual([['prod'], false])
  })
})

describeWithTools(
  'under Terragrunt',
  () => {
    const EDGE = 'live/edge'
    const extra = (commands: string[], flags: string) =>
      `extra_arguments "${commands.join('_')}" {\n commands = ${JSON.stringify(commands)}\n ${flags}\n}\n`

    test('an encrypted plan is applied with the var file of `extra_arguments`, and with the whole environment', async () => {
      const main = `variable "secret" {\n type = object({ phrase = string })\n sensitive = true\n}
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.secret.phrase
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    plan { method = method.aes_gcm.m }
  }
}
${step('echo $STATE_BUCKET $TG_LOG_BUCKET > $WORLD/seen')}`
      const extras =
        extra(['init', 'plan', 'apply'], 'required_var_files = ["${get_terragrunt_dir()}/secret.vars"]') +
        extra(['plan'], 'arguments = ["-detailed-exitcode", "-refresh=false"]')
      const estate = new Estate('tofu', {
        'stacks/edge/main.tf': main,
        'live/edge/terragrunt.hcl': unit('edge', '', extras),
        'live/edge/secret.vars': 'secret = { phrase = "a-made-up-$${passphrase}-for-this-test" }',
      })
      const result = await estate.certgate('apply', EDGE, { env: { STATE_BUCKET: 'a', TG_LOG_BUCKET: 'b' } })
      expect([result.root.failure, estate.world.read('seen')]).toEqual([undefined, 'a b\n'])
      expect(result.published).not.toContain('made-up')
    })

    test('neither a `-target` of `extra_arguments` nor a misspelt workspace is applied', async () => {
      const estate = new Estate('terraform', {
        'stacks/edge/main.tf': step('touch $WORLD/seen'),
        'live/edge/terragrunt.hcl': unit(
          'edge',
          '',
          extra(['apply'], 'arguments = ["-target", "terraform_data.step"]'),
        ),
        'live/other/terragrunt.hcl': unit('edge'),
      })
      const { report } = await estate.certgate('apply', [EDGE, 'live/other'], { inputs: { workspace: 'prodd' } })
      expect(report.roots.map(({ failure }) => failure.message)).toEqual([
        expect.stringContaining('`extra_arguments` has `-target`'),
        'The workspace `prodd` does not exist.',
      ])
      expect(readdirSync(estate.dir, { recursive: true }).join()).not.toContain('prodd')
      expect(estate.world.exists('seen')).toBe(false)
    })
  },
  ['estate'],
)
