import { describe, expect, test } from '@jest/globals'
import { parse } from 'yaml'
import type { Files } from '../../support/folder.js'
import { Repository } from '../../support/repository.js'
import { runCli } from '../../support/run.js'

const backend = (text: string) => `terraform {\n  ${text}\n}\nvariable "host" {}\n`
const PARTIAL = backend('backend "s3" {}')
const WHOLE = backend('backend "s3" {\n bucket = "states"\n key = "web"\n}')
const DOUBTS = 'could not work out'

const state = (name: string) => `bucket = "states"\nkey = "${name}"\n`
const values = (name: string) => `host = "${name}.example.com"\n`

async function init(files: Files) {
  const repository = new Repository(files)
  const { stdout } = await runCli(['init'], { cwd: repository.dir })
  const yaml = (path: string) => parse(repository.read(`.github/${path}.yml`))
  return { stdout, roots: yaml('certgate').roots, steps: yaml('workflows/certgate-scan').jobs.scan.steps }
}

/** The files of dev and prod, where `*` stands for the name. */
function pairs(backendFile: string, varFile: string) {
  const files = ['dev', 'prod'].flatMap((name) => [
    [backendFile.replaceAll('*', name), state(name)],
    [varFile.replaceAll('*', name), varFile.endsWith('.json') ? `{"host": "${name}"}` : values(name)],
  ])
  return Object.fromEntries(files)
}

describe('init finds', () => {
  test.each([
    ['backends/*.hcl', 'envs/*.tfvars'],
    ['*.s3.tfbackend', '*.tfvars'],
    ['env/*/backend.hcl', 'env/*/terraform.tfvars'],
    ['config/backend-*.conf', 'config/*.tfvars.json'],
    ['stages/*/backend.tfvars', 'stages/*/*.tfvars'],
    ['remotes/*.hcl', 'terraform.*.tfvars'],
    ['../environments/*/backend.config', '../environments/*/web.tfvars'],
  ])('%s with %s', async (backendFile, varFile) => {
    const { roots, stdout } = await init({ 'web/main.tf': PARTIAL, ...pairs(`web/${backendFile}`, `web/${varFile}`) })
    const environments = ['dev', 'prod'].map((name) => ({
      name,
      'backend-config': [backendFile.replaceAll('*', name)],
      'var-files': [varFile.replaceAll('*', name)],
    }))
    expect(roots).toEqual([{ path: 'web', environments }])
    expect(stdout).not.toContain(DOUBTS)
  })

  test("the files that environments share, and gives none another's", async () => {
    const names = ['prod', 'prod-eu', 'shared']
    const { roots } = await init({
      'main.tf': PARTIAL,
      'backend.hcl': 'region = "eu-west-1"',
      'common.tfvars': values('common'),
      'prod.tfvars.example': values('example'),
      'files/agent.hcl': 'address = "127.0.0.1"',
      ...Object.fromEntries(names.map((name) => [`${name}.tfbackend`, state(name)])),
      ...Object.fromEntries(names.map((name) => [`${name.replace('prod', 'production')}.tfvars`, values(name)])),
    })
    expect(roots[0].environments.map((one) => [...one['backend-config'], ...one['var-files']].join(' '))).toEqual([
      'backend.hcl prod-eu.tfbackend common.tfvars production-eu.tfvars',
      'backend.hcl prod.tfbackend common.tfvars production.tfvars',
      'backend.hcl shared.tfbackend common.tfvars shared.tfvars',
    ])
  })

  test('the var files of workspaces, and says that their names are a guess', async () => {
    const { roots, stdout } = await init({
      'main.tf': WHOLE,
      'vars/eu_1.tfvars': values('a'),
      'vars/us.tfvars': values('b'),
    })
    expect(roots).toEqual([{ path: '.', workspaces: ['eu_1', 'us'], 'var-files': ['vars/{workspace}.tfvars'] }])
    expect(stdout).toContain('terraform workspace list')
  })

  test('the files of a root with one state', async () => {
    const files = { 'backend.hcl': state('web'), 'dns.tfvars': values('a'), 'size.tfvars': 'size = 1' }
    const { roots, stdout } = await init({ 'main.tf': PARTIAL, ...files })
    expect(roots).toEqual([
      { path: '.', 'backend-config': ['backend.hcl'], 'var-files': ['dns.tfvars', 'size.tfvars'] },
    ])
    expect(stdout).not.toContain(DOUBTS)
  })

  test('which root a file outside them all is for', async () => {
    const files = { 'vars/dev.tfvars': values('dev'), 'vars/prod.tfvars': values('prod') }
    const { roots } = await init({ 'live/dev/main.tf': WHOLE, 'live/prod/main.tf': WHOLE, ...files })
    expect(roots.map((root) => root['var-files'])).toEqual([['../../vars/dev.tfvars'], ['../../vars/prod.tfvars']])
  })

  test('each host of HCP Terraform, and gives it a secret of its own', async () => {
    const cloud = (host: string) => backend(`cloud {\n ${host}\n organization = "acme"\n workspaces { name = "a" }\n}`)
    const { steps, stdout } = await init({ 'a/main.tf': cloud(''), 'b/main.tf': cloud('hostname = "my-tfe.example"') })
    expect(steps.at(-1).env).toEqual({
      TF_TOKEN_app_terraform_io: '${{ secrets.HCP_TERRAFORM_TOKEN }}',
      TF_TOKEN_my__tfe_example: '${{ secrets.TF_TOKEN_MY__TFE_EXAMPLE }}',
    })
    expect(stdout).toContain('repository secret HCP_TERRAFORM_TOKEN')
    expect(stdout).not.toContain(DOUBTS)
  })

  test('Terragrunt units and not their source, and installs what they run', async () => {
    const { roots, steps } = await init({
      'live/web/terragrunt.hcl': 'terraform { source = "../../stacks/web" }\nterraform_binary = "terraform"\n',
      'stacks/web/main.tf': PARTIAL,
      'dns/main.tofu': WHOLE,
      '.tool-versions': 'terragrunt 1.0.6\nterraform 1.15.5\n',
    })
    expect(roots).toEqual([
      { path: 'dns', tool: 'tofu' },
      { path: 'live/web', tool: 'terragrunt' },
    ])
    expect(steps.slice(1)).toMatchObject([
      { with: { terraform_version: '1.15.5' } },
      { with: { tofu_version: 'latest' } },
      { with: { tg_version: '1.0.6' } },
      { env: { TG_TF_PATH: 'terraform' } },
    ])
  })
})

test.each<[string, Files, RegExp]>([
  ['a variable with no value', { 'main.tf': WHOLE }, /value for `host`.*TF_VAR_host/],
  [
    'a value that git ignores',
    { 'main.tf': WHOLE, 'terraform.tfvars': values('a'), '.gitignore': '*.tfvars' },
    /No file in git gives a value for `host`/,
  ],
  [
    'a value that one environment lacks',
    { 'main.tf': PARTIAL, ...pairs('*.hcl', '*.tfvars'), 'dev.tfvars': '' },
    /In `dev`: No file in git/,
  ],
  [
    'var files whose states are named elsewhere',
    { 'main.tf': PARTIAL, 'a.tfvars': values('a'), 'b.tfvars': values('b') },
    /a state for each of `a.tfvars`, `b.tfvars`/,
  ],
  ['a partial backend with no file', { 'main.tf': WHOLE.replace('"web"', '""') }, /`s3` backend has no `key`/],
  [
    'a var file with no backend file',
    { 'main.tf': PARTIAL, ...pairs('*.hcl', '*.tfvars'), 'qa.tfvars': values('qa') },
    /No root was given `qa.tfvars`/,
  ],
  [
    'a backend file that two roots might have',
    { 'a/main.tf': PARTIAL, 'b/main.tf': PARTIAL, 'backends/prod.hcl': state('prod') },
    /No root was given `backends\/prod.hcl`/,
  ],
  [
    'workspaces that are chosen by tags',
    { 'main.tf': backend('cloud {\n organization = "acme"\n workspaces { tags = ["web"] }\n}') },
    /List them under `workspaces`/,
  ],
])('init tells of %s', async (_, files, message) => {
  expect((await init(files)).stdout).toMatch(message)
})
