import { expect, test } from '@jest/globals'
import { tools } from '../../support/tools.js'
import { describeEachTool, describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, expectOutputs, stateOf, tlsCertificate } from '../rollout/roots.js'
import { Estate, unit } from './estate.js'

const EDGE = 'live/edge'
const SECRET = 'Marmalade'
const file = (content: string, more = '') =>
  `resource "local_file" "served" {\n  filename = "\${local.world}/served"\n  content = ${content}\n  ${more}\n}\n`
const hook = (kind: string, command: string, script: string) =>
  `${kind} "mine" {\n    commands = ["${command}"]\n    execute = ["sh", "-c", ${JSON.stringify(script)}]\n  }`

describeEachTool(
  'applying a saved plan through Terragrunt',
  (tool) => {
    test('takes `-var` and `-var-file` as two arguments each, and inputs that differ each time', async () => {
      const extra = `extra_arguments "variables" {
    commands  = ["plan", "apply"]
    arguments = ["-var", "a=one", "-var-file", "\${get_terragrunt_dir()}/b.vars"]
  }
  ${hook('after_hook', 'apply', 'echo "$${WORLD:+done}" > $WORLD/hook')}`
      const estate = new Estate(tool, {
        'stacks/edge/main.tf': `variable "a" {}\nvariable "b" {}\nvariable "id" {}\n${file('"${var.a} ${var.b} ${length(var.id)}"')}`,
        // OpenTofu refuses any saved plan whose inputs have changed.
        'live/edge/terragrunt.hcl': unit(
          'edge',
          `inputs = { id = ${tool === 'tofu' ? `"${'0'.repeat(36)}"` : 'uuid()'} }`,
          extra,
        ),
        'live/edge/b.vars': 'b = "two"\n',
      })
      expectOutputs(await estate.certgate('apply', EDGE), { status: 0, verdict: 'pass' })
      expect([estate.world.read('served'), estate.world.read('hook')]).toEqual(['one two 36', 'done\n'])
      expect(stateOf(estate.stateAt(EDGE), 'local_file', 'served')).toHaveLength(1)
    })
  },
  ['estate'],
)

describeWithTools(
  'a unit',
  () => {
    const create = (stack: string, more = '', inTerraform = '') =>
      new Estate('terraform', {
        'stacks/edge/main.tf': stack,
        'live/edge/terragrunt.hcl': unit('edge', more, inTerraform),
      })

    test('with its code beside it runs on its `terraform_binary`, and findings point to that code', async () => {
      const estate = new Estate('terraform', {
        'live/edge/main.tf': TLS_KEY + tlsCertificate('web'),
        'live/edge/terragrunt.hcl': `include {\n  path = find_in_parent_folders("root.hcl")\n}\nterraform_binary = "terraform"\n`,
      })
      const env = { TG_TF_PATH: undefined, TG_ALL: 'true', TG_INPUTS_DEBUG: 'true' }
      expectOutputs(await estate.certgate('apply', EDGE, { env, inputs: { tool: tools.terragrunt } }), { status: 0 })
      expect(estate.stateAt(EDGE).read('terraform.tfstate')).toContain('registry.terraform.io/hashicorp/tls')
      const { root } = await estate.certgate('scan', EDGE, { env, inputs: { now: '2099-01-01T00:00:00Z' } })
      expect(root.findings).toContainEqual(
        expect.objectContaining({ location: { file: 'live/edge/main.tf', line: 6 } }),
      )
      expect(estate.exists('live/edge/terraform.tfstate')).toBe(false)
    })

    test('is still judged from a plan that the workflow made itself', async () => {
      const estate = create(TLS_KEY + tlsCertificate('web'))
      await estate.apply(EDGE)
      await estate.terragrunt(EDGE, 'plan', `-out=${estate.world.path('saved')}`)
      estate.world.write({ 'plan.json': await estate.terragrunt(EDGE, 'show', '-json', estate.world.path('saved')) })
      const inputs = { 'plan-json': estate.world.path('plan.json'), now: '2099-01-01T00:00:00Z' }
      const { root, rules } = await estate.certgate('scan', EDGE, { inputs, env: { PATH: '/nowhere' } })
      expect([root.path, rules]).toEqual([EDGE, expect.arrayContaining(['certificate-expired'])])
    })

    test.each([
      ['retries', 'retry "all" {\n retryable_errors = [".*"]\n max_attempts = 3\n sleep_interval_sec = 1\n}'],
      ['ignores', 'ignore "all" {\n ignorable_errors = [".*"]\n}'],
    ])('that %s errors still fails with its apply', async (_, block) => {
      const failing = 'provisioner "local-exec" {\n command = "echo x >> $WORLD/tries; exit 1"\n}'
      const estate = create(file('"a"', failing), `errors {\n${block}\n}`)
      const result = await estate.certgate('apply', EDGE)
      expectOutputs(result, { status: 1, 'failure-reason': 'apply-failed' })
      expect(result.root.failure.message).toContain('local-exec provisioner error')
      expect(estate.world.read('tries')).toBe('x\n')
    })

    test('that is excluded from `apply` is not reported as applied', async () => {
      const estate = create(file('"a"'), 'exclude {\n if = true\n no_run = true\n actions = ["apply"]\n}')
      const result = await estate.certgate('apply', EDGE)
      expectOutputs(result, { status: 1, 'failure-reason': 'apply-failed' })
      expect([result.root.failure.message, estate.world.exists('served')]).toEqual([
        expect.stringContaining('exclude'),
        false,
      ])
    })

    test.each([
      ['before_hook', false],
      ['after_hook', true],
    ])('fails with its %s, without what that printed', async (kind, applied) => {
      const estate = create(file('"a"'), '', hook(kind, 'apply', 'echo "Error: $PRINTED" >&2; exit 3'))
      const result = await estate.certgate('apply', EDGE, { env: { PRINTED: SECRET } })
      expectOutputs(result, { status: 1, 'failure-reason': 'apply-failed' })
      expect(result.root.failure.message).toContain('The hook "mine" failed')
      expect(result.published).not.toContain(SECRET)
      expect(estate.world.exists('served')).toBe(applied)
    })

    test.each([
      [
        'Terraform',
        `variable "word" {\n  sensitive = true\n  validation {\n    condition = var.word == ""\n    error_message = "Not \${nonsensitive(var.word)}."\n  }\n}\n`,
        'inputs = { word = get_env("GIVEN") }',
        'Invalid value for variable',
      ],
      [
        'Terragrunt',
        '',
        'locals {\n  word = get_env("GIVEN")\n}\ninputs = { n = tonumber(local.word) }',
        'terragrunt.hcl:',
      ],
    ])('keeps a secret input out of an error of %s', async (_, stack, more, said) => {
      const result = await create(stack, more).certgate('plan', EDGE, { env: { GIVEN: SECRET } })
      expectOutputs(result, { status: 1, verdict: 'error' })
      expect(result.root.failure.message).toContain(said)
      expect(result.published).not.toContain(SECRET)
    })

    test.each([
      ['its source is missing', { 'stacks/edge': null, 'stacks/other/main.tf': '' }, 'edge'],
      ['its file has a syntax error', { 'live/edge/terragrunt.hcl': 'inputs = {' }, 'terragrunt.hcl:1'],
      [
        'a module is missing',
        { 'stacks/edge/main.tf': 'module "a" {\n  source = "./a"\n}\n' },
        'Unreadable module directory',
      ],
    ])('says why it cannot be initialised where %s', async (_, files, said) => {
      const result = await create('').write(files).certgate('scan', EDGE)
      expectOutputs(result, { status: 1, 'failure-reason': 'init-failed' })
      expect(result.root.failure.message).toContain(said)
    })
  },
  ['estate'],
)
