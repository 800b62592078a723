import { resolve } from 'node:path'
import { unique } from '../base/collections.js'
import { plural } from '../base/text.js'
import { repositoryPath } from '../config/files.js'
import { requestPath } from '../config/request.js'
import { rootsAt, type Settings } from '../config/settings.js'
import { digest } from '../github/marker.js'
import type { Matrix, Report } from '../report/report.js'
import { chooseDirectories, findRoots, isInside } from '../terraform/discovery.js'
import { Sources } from '../terraform/sources.js'
import type { Run } from './run.js'

export async function discover(run: Run): Promise<Report> {
  const { settings } = run
  const all = chooseDirectories(settings, true)
  const changed = settings.options['changed-only'] ? await changedFiles(run) : undefined
  const directories = changed ? touched(all, changed, settings) : all
  run.notes.push(
    `Found ${plural(all.length, 'root')}${changed ? `, ${directories.length} of them touched by this change` : ''}.`,
  )
  return run.report([], { matrix: matrixOf(directories, settings) })
}

/** Undefined where it is not known what changed: then every root counts. */
async function changedFiles(run: Run): Promise<string[] | undefined> {
  const { pullRequest, baseSha, headSha } = run.front.event
  if (!baseSha || !headSha || !run.front.online) return undefined
  const files = await (await run.github()).changedFiles({ pullRequest, baseSha, headSha })
  return files?.includes(run.settings.configPath)
    ? undefined
    : files?.map((file) => resolve(run.settings.repository, file))
}

function touched(directories: readonly string[], files: readonly string[], settings: Settings): string[] {
  const everyRoot = findRoots(settings.repository)
  return directories.filter((directory) => {
    const folders = new Sources(directory).localFolders()
    const named = rootsAt(directory, settings).flatMap(({ path, workspace = 'default', varFiles, backendConfig }) => [
      ...[...varFiles, ...backendConfig].flatMap((file) => [resolve(directory, file), resolve(file)]),
      resolve(settings.repository, requestPath({ path, workspace })),
    ])
    // A file in a subfolder may be a template of this root's, unless the subfolder is another root.
    const owns = (folder: string, file: string): boolean =>
      isInside(folder, file) &&
      !everyRoot.some((other) => other !== folder && isInside(folder, other) && isInside(other, file))
    return files.some((file) => named.includes(file) || folders.some((folder) => owns(folder, file)))
  })
}

/** One root a job while they fit, so that each job can have the concurrency group of its state. */
function matrixOf(directories: readonly string[], settings: Settings): Matrix {
  const size = Math.ceil(directories.length / settings.options['max-jobs'])
  const shards = Array.from({ length: size && Math.ceil(directories.length / size) }, (_, at) =>
    directories.slice(at * size, (at + 1) * size),
  )
  return {
    include: shards.map((shard) => {
      const paths = shard.map((directory) => repositoryPath(process.cwd(), directory))
      const tools = shard.flatMap((directory) => rootsAt(directory, settings).map(({ tool = 'terraform' }) => tool))
      return {
        name: `${paths[0] ?? ''}${paths.length > 1 ? ` and ${paths.length - 1} more` : ''}`,
        id: digest(paths),
        'working-directory': paths.join('\n'),
        tools: unique(tools).sort().join(' '),
      }
    }),
  }
}
