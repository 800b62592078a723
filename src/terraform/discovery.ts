import { existsSync, readdirSync, statSync } from 'node:fs'
import { dirname, join, resolve, sep } from 'node:path'
import picomatch from 'picomatch'
import { globSync } from 'tinyglobby'
import { lazy, unique } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { code } from '../base/text.js'
import { repositoryPath } from '../config/files.js'
import { cleanPath, matchesPath, type Settings } from '../config/settings.js'
import { blocksIn, isConfigurationFile, localModules, type SourceBlock } from './sources.js'

/** Every root module under a folder. */
export function findRoots(top: string): string[] {
  const files = globSync('**/*.{tf,tofu,tf.json,tofu.json}', {
    cwd: top,
    absolute: true,
    ignore: ['**/node_modules/**'],
    followSymbolicLinks: false,
  })
  const folders = new Map(
    unique(files.map((file) => resolve(dirname(file))))
      .sort()
      .map((folder) => [folder, blocksIn(folder)]),
  )
  const called = new Set([...folders].flatMap(([folder, blocks]) => [...localModules(folder, blocks).values()]))
  return [...folders]
    .filter(([folder, blocks]) => {
      if (hasBackend(blocks)) return true
      // A module that no root calls yet is still a module, and so are its examples and tests.
      const filedAsModule = repositoryPath(top, folder)
        .split('/')
        .some((name) => /^_?modules?$/.test(name))
      return blocks.length > 0 && !called.has(folder) && !filedAsModule
    })
    .map(([folder]) => folder)
}

function hasBackend(blocks: readonly SourceBlock[]): boolean {
  return blocks.some(
    ({ type, body }) => type === 'terraform' && /(?:^|[\s{])"?(?:backend"?\s*["\w:]|cloud"?\s*[{:])/.test(body),
  )
}

export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)
}

/**
 * The folders that `working-directory` means, or else those of certgate.yml. A glob matches root modules only.
 * With `search`, a plain folder stands for all the roots under it.
 */
export function chooseDirectories({ options, config, repository }: Settings, search: boolean): string[] {
  const given = options['working-directory']
  const configured = options['plan-json'] ? [] : (config.roots ?? []).map(({ path }) => path)
  const [patterns, base] =
    given.length === 0 && configured.length > 0
      ? [configured, repository]
      : [given.length > 0 ? given : ['.'], process.cwd()]
  const roots = lazy(() => findRoots(repository))
  const matching = (pattern: string): string[] => {
    const path = resolve(base, cleanPath(pattern))
    if (existsSync(path) || !picomatch.scan(pattern).isGlob) {
      return search && patterns !== configured && existsSync(path)
        ? roots().filter((root) => isInside(path, root))
        : [path]
    }
    return roots().filter((root) => matchesPath(pattern, repositoryPath(base, root)))
  }
  const excluded = patterns
    .filter((pattern) => pattern.startsWith('!'))
    .flatMap((pattern) => matching(pattern.slice(1)))
  const chosen = patterns
    .filter((pattern) => !pattern.startsWith('!'))
    .flatMap((pattern) => {
      const found = matching(pattern)
      if (found.length > 0 || search) return found
      throw badInput(`${code(pattern)} matches no root module.`, 'Check the path. `certgate discover` lists the roots.')
    })
  return unique(chosen).filter((folder) => !excluded.some((left) => isInside(left, folder)))
}

export function checkIsRoot(directory: string, path: string): void {
  const isFolder = existsSync(directory) && statSync(directory).isDirectory()
  if (isFolder && readdirSync(directory).some(isConfigurationFile)) return
  throw badInput(
    `${code(path)} ${isFolder ? 'holds no Terraform files' : 'is not a folder'}.`,
    existsSync(join(directory, 'terragrunt.hcl'))
      ? 'With Terragrunt, give the output of `terragrunt show -json` as `plan-json`.'
      : 'Check out the repository first, and set `working-directory` to the root module. `certgate discover` lists them.',
  )
}
