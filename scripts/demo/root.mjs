import { copyFileSync, mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { inProject, run } from './programs.mjs'

/** Each gives a binary and its environment, or throws. */
const SOURCES = {
  'to install Terraform from conda-forge into .tools/': () => {
    run(process.execPath, [inProject('scripts/setup-tools.mjs'), 'demo'])
    return {
      tool: inProject('.tools/demo/bin/terraform'),
      env: { TF_CLI_CONFIG_FILE: inProject('.tools/terraformrc') },
    }
  },
  '`terraform` on the PATH': () => ({ tool: 'terraform' }),
  '`tofu` on the PATH': () => ({ tool: 'tofu' }),
}

/** A copy of the example, with the first Terraform that can initialize it. Undefined if none can. */
export function initializedRoot(cwd) {
  for (const [name, source] of Object.entries(SOURCES)) {
    console.error(`Trying ${name}.`)
    try {
      const root = { ...source(), cwd }
      rmSync(cwd, { recursive: true, force: true })
      mkdirSync(cwd)
      copyFileSync(inProject('examples/issuer-outage/main.tf'), join(cwd, 'main.tf'))
      run(root.tool, ['init', '-input=false', '-no-color'], root)
      return root
    } catch ({ code, message }) {
      const why = code === 'ENOENT' ? 'There is none.' : (/^Error: .*/m.exec(message) ?? /.*/.exec(message))[0]
      console.error(`  ${why}`)
    }
  }
  return undefined
}
