import { lazy } from '../base/collections.js'
import { badInput } from '../base/errors.js'
import { code, nearest } from '../base/text.js'
import { repositoryPath } from '../config/files.js'
import { matchesPath, rootsAt, type Root as Place, type Settings } from '../config/settings.js'
import type { Order } from '../estate/order.js'
import { chooseDirectories, findRootsAndUnits } from '../source/discovery.js'
import { hasUnitFile, namesTerragrunt, usesTerragrunt } from '../source/terragrunt.js'
import type { Session } from './session.js'

/** The roots of certgate.yml. The inputs that pick one state are for the selected roots, and would misplace these. */
export function listedRoots(settings: Settings): Place[] {
  if (!settings.config.roots?.length && !settings.base?.roots?.length) return []
  const { tool } = settings.options
  const options = {
    ...settings.options,
    ...{ 'working-directory': [], 'var-file': [], 'backend-config': [] },
    ...{ workspace: undefined, environment: undefined, tool: undefined, 'plan-json': undefined },
  }
  const unselected = { ...settings, options }
  return chooseDirectories(unselected, false)
    .flatMap((directory) => rootsAt(directory, unselected))
    .map((root) => {
      const fits = tool !== undefined && (namesTerragrunt(tool) ? hasUnitFile(root.directory) : !usesTerragrunt(root))
      const isSame = root.tool === undefined || tool?.endsWith(root.tool)
      return fits && isSame ? { ...root, tool } : root
    })
}

/** What `after` says of each root. Of several states in one folder, it means the one of the same name, or else all. */
export function declaredOrder(sessions: readonly Session[], { repository, configPath }: Settings): Order {
  const paths = sessions.map(({ root }) => root.place.path)
  const unlisted = lazy(() => findRootsAndUnits(repository).map((directory) => repositoryPath(repository, directory)))
  const firstOf = ({ root: { place, workspace } }: Session, pattern: string): Session[] => {
    const matching = sessions.filter(({ root }) => matchesPath(pattern, root.place.path))
    if (matching.length === 0 && !unlisted().some((path) => matchesPath(pattern, path))) {
      const meant = nearest(pattern, paths)
      throw badInput(
        `In ${configPath}, ${code(place.path)} goes after ${code(pattern)}, which names no root.`,
        meant
          ? `Did you mean ${code(meant)}?`
          : 'Give a path from the top of the repository, or a glob of listed roots.',
      )
    }
    const isAlike = ({ root }: Session): boolean =>
      (root.place.environment ?? root.workspace) === (place.environment ?? workspace)
    // An entry for `stacks/*` may name one of those roots.
    const others = matching.filter(({ root }) => root.place.path !== place.path)
    return others.filter(
      (one) => isAlike(one) || !others.some((other) => other.root.place.path === one.root.place.path && isAlike(other)),
    )
  }
  return new Map(
    sessions.map((one) => [
      one.name,
      one.root.place.after.flatMap((pattern) => firstOf(one, pattern)).map(({ name }) => name),
    ]),
  )
}
