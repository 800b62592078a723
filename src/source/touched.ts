import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { requestPath } from '../config/request.js'
import { rootsAt, type Settings } from '../config/settings.js'
import { findRoots, isInside } from './discovery.js'
import { Sources } from './sources.js'

// As in `file("${path.module}/../certs/web.pem")`, up to the last whole name before any interpolation.
const PATH_UPWARDS = /"(?:\$\{path\.\w+\}\/|\.\/)?(\.\.(?:\/[^"$/]*)*)(?=["/])/g

/** The roots whose plan these files may change. */
export function touchedRoots(directories: readonly string[], files: readonly string[], settings: Settings): string[] {
  const everyRoot = findRoots(settings.repository)
  return directories.filter((directory) => {
    // A root that is missing has to say so.
    if (!existsSync(directory)) return true
    return inputsOf(directory, settings).some((input) => {
      // A file in a subfolder may be a template of this root's, unless the subfolder is another root.
      const others = everyRoot.filter((other) => other !== input && isInside(input, other))
      return files.some((file) => isInside(input, file) && !others.some((other) => isInside(other, file)))
    })
  })
}

/** The files and folders that a root is made from. */
function inputsOf(directory: string, settings: Settings): string[] {
  const sources = new Sources(directory)
  const named = rootsAt(directory, settings).flatMap(
    ({ path, workspace = 'default', environment, varFiles, backendConfig }) => [
      ...[...varFiles, ...backendConfig].flatMap((file) => [resolve(directory, file), resolve(file)]),
      resolve(settings.repository, requestPath({ path, workspace, environment })),
    ],
  )
  const folders = sources.localFolders()
  const mentioned = folders.flatMap((folder) =>
    sources
      .blocksIn(folder)
      .flatMap(({ body }) => Array.from(body.matchAll(PATH_UPWARDS), ([, path = '']) => path))
      // A bare relative path starts from the root, even in a module.
      .flatMap((path) => [resolve(folder, path), resolve(directory, path)]),
  )
  const inputs = [...named, ...folders, ...mentioned, ...folders.flatMap(linksIn)]
  return [...inputs, ...inputs.filter(existsSync).map((path) => realpathSync(path))]
}

function linksIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : []
  return entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(folder, name))
}
