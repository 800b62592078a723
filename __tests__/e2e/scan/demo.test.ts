import { cpSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, test } from '@jest/globals'
import { runChild } from '../../support/child.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { PROJECT_ROOT, tools } from '../../support/tools.js'
import { describeWithTools } from '../../support/with-tools.js'

// Tests have no network, so this installs by copying the tools that the tests themselves use.
const MANAGER = `#!/bin/sh
[ "$1" = create ] || exit 0
mkdir -p "$5/bin" && ln -s "${tools.terraform}" "$5/bin/terraform"
cd "${tools.bin}/.." && tar -cf - plugins/*/hashicorp/tls plugins/*/hashicorp/local | tar -xf - -C "$5"
`

describeWithTools('npm run demo', () => {
  test('finds a due certificate in a clone with no node_modules, and leaves the example untouched', async () => {
    const clone = new Folder(scratchDir()).write({ 'bin/micromamba': MANAGER })
    for (const name of ['package.json', 'dist', 'examples', 'scripts', 'tools']) {
      cpSync(join(PROJECT_ROOT, name), clone.path(name), { recursive: true })
    }
    const env = { PATH: [clone.path('bin'), process.env.PATH].join(delimiter), TF_CLI_CONFIG_FILE: undefined }
    const { status, stdout } = await runChild('npm', ['run', '--silent', '--offline', 'demo'], { cwd: clone.dir, env })
    expect(status).toBe(0)
    expect(stdout).toMatch(/due +\d+ days.*shop\.example\.com/)
    expect(stdout).not.toContain('never-renews')
    expect(clone.exists('examples/due-certificate/terraform.tfstate')).toBe(false)
  })
})
