// Runs actionlint and zizmor, offline, on the project's own workflows and on those that users copy.
import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const ROOT = fileURLToPath(new URL('..', import.meta.url))

const workflows = ['.github/workflows', 'examples/workflows']
  .filter((folder) => existsSync(join(ROOT, folder)))
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => `${folder}/${name}`))
  .filter((path) => /\.ya?ml$/.test(path))

function passes(tool, options) {
  const path = join(ROOT, '.tools/main/bin', tool)
  if (!existsSync(path)) {
    console.error(`${tool} is not installed. Run \`npm run setup -- main\`.`)
    return false
  }
  return spawnSync(path, [...options, ...workflows], { cwd: ROOT, stdio: 'inherit' }).status === 0
}

const results = [
  passes('actionlint', []),
  passes('zizmor', ['--offline', '--quiet', '--no-progress', '--strict-collection', '--config', '.github/zizmor.yml']),
]
process.exitCode = results.every(Boolean) ? 0 : 1
