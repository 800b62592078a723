import { X509Certificate } from 'node:crypto'
import { cpSync, readFileSync, readdirSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, test } from '@jest/globals'
import { runChild } from '../support/child.js'
import { scratchDir } from '../support/cleanup.js'
import type { Environment } from '../support/environment.js'
import { Folder } from '../support/folder.js'
import { PROJECT_ROOT, tools } from '../support/tools.js'
import { describeWithTools } from '../support/with-tools.js'

const RECORDED = join(PROJECT_ROOT, 'examples/issuer-outage/recorded')
const STORY = [
  'Application: v1. Certificate: expires in 19 days.',
  'Application: DOWN. Certificate: GONE.',
  'Application: v2. Certificate: expires in 19 days.',
  'Application: v2. Certificate: expires in 19 days.',
  'Application: v2. Certificate: expires in 89 days.',
]

// Tests have no network, so this installs by linking to the tools that the tests themselves use.
const MANAGER = `#!/bin/sh
[ "$1" = create ] || exit 0
mkdir -p "$5/bin" && ln -s "${tools.terraform}" "$5/bin/terraform"
cd "${tools.bin}/../../launchers" && mkdir "$5/plugins" && tar -cf - */hashicorp/tls */hashicorp/local | tar -xf - -C "$5/plugins"
`

/** A clone with no node_modules. Its `bin` is the whole PATH. */
function cloneWith(files: Record<string, string> = {}) {
  const clone = new Folder(scratchDir()).write({ 'bin/.keep': '', 'tmp/.keep': '', ...files })
  for (const name of ['package.json', 'dist', 'examples', 'scripts', 'tools']) {
    cpSync(join(PROJECT_ROOT, name), clone.path(name), { recursive: true })
  }
  return clone
}

async function demo(clone: Folder, env: Environment = {}) {
  const { status, stdout, stderr } = await runChild(process.execPath, ['scripts/demo.mjs'], {
    cwd: clone.dir,
    env: { PATH: clone.path('bin'), TMPDIR: clone.path('tmp'), ...env },
  })
  expect({ status, stderr, story: stdout.match(/Application: .*/g) }).toMatchObject({ status: 0, story: STORY })
  expect(readdirSync(clone.path('tmp'))).toEqual(['.keep'])
  expect(readdirSync(clone.path('examples/issuer-outage'))).toEqual(['main.tf', 'recorded'])
  return { stdout, stderr }
}

describeWithTools('the demo', () => {
  test('installs Terraform with conda, and runs for real', async () => {
    const clone = cloneWith({ 'bin/micromamba': MANAGER })
    const PATH = [clone.path('bin'), '/usr/bin', '/bin'].join(delimiter)
    const { stdout, stderr } = await demo(clone, { PATH, TF_CLI_CONFIG_FILE: undefined, TF_WORKSPACE: 'production' })
    expect(stdout).toMatch(/\$ terraform apply\n(?:.+\n)+ +Error: /)
    expect(stderr).not.toContain('on the PATH')

    const lines = (text: string) => text.replace(/\d{4}-\d\d-\d\d/g, 'DATE').match(/\S.*/g)
    const [, inReadme] = /```text\n([^]*?)```/.exec(readFileSync(join(PROJECT_ROOT, 'README.md'), 'utf8'))
    expect(lines(stdout)).toEqual(expect.arrayContaining(lines(inReadme)))
  })

  test('tries a Terraform on the PATH, and shows the recorded plans if that gets no providers', async () => {
    const clone = cloneWith()
    symlinkSync(tools.terraform, clone.path('bin/terraform'))
    clone.write({ rc: `provider_installation {\n  filesystem_mirror {\n    path = "${clone.path('tmp')}"\n  }\n}\n` })
    const { stdout, stderr } = await demo(clone, { TF_CLI_CONFIG_FILE: clone.path('rc') })
    expect(stderr).toMatch(/`terraform` on the PATH\.\n +Error: .*provider/)
    expect(stdout).toMatch(/recorded plans[^]*unbind-before-issue/)
  })
})

test("the recorded plans have no private key, and the example's CA signed the aged certificate", () => {
  for (const name of readdirSync(RECORDED)) expect(readFileSync(join(RECORDED, name), 'utf8')).not.toContain('PRIVATE')
  const { resources } = JSON.parse(readFileSync(join(RECORDED, 'before.json'), 'utf8')).prior_state.values.root_module
  const { cert_pem, ca_cert_pem } = resources.find(({ type }) => type === 'tls_locally_signed_cert').values
  expect(new X509Certificate(cert_pem).verify(new X509Certificate(ca_cert_pem).publicKey)).toBe(true)
})
