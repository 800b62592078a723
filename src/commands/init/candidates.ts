// Sorts the files that may be for one root into var files and backend files.
import { posix } from 'node:path'
import { locatesState, namesState, type Backend } from './backends.js'
import { isCommon, namesOf, wordsOf } from './names.js'
import type { SettingsFile } from './settings-files.js'

/** What the Terraform files of a root say. */
export interface RootFacts {
  path: string
  variables: { name: string; isRequired: boolean }[]
  backend?: Backend
  usesWorkspaces: boolean
}

export interface Candidate extends SettingsFile {
  /** From the root. */
  relative: string
  /** Of its environment; empty where all share it. */
  name: string
}

export interface Candidates {
  /** Terraform reads these by itself. */
  automatic: SettingsFile[]
  variables: Candidate[]
  backends: Candidate[]
}

export function isVarFile({ path }: SettingsFile): boolean {
  return /\.tfvars(?:\.json)?$/.test(path)
}

export function saysBackend({ path, owner = '.' }: SettingsFile): boolean {
  return /backend/i.test(posix.relative(owner, path))
}

export function candidatesFor(root: RootFacts, files: readonly SettingsFile[], roots: readonly string[]): Candidates {
  const own = files.filter(({ owner }) => owner === root.path)
  const isAutomatic = ({ path }: SettingsFile): boolean =>
    /^(?:terraform|[^/]*\.auto)\.tfvars(?:\.json)?$/.test(posix.relative(root.path, path))
  const setsVariable = ({ values }: SettingsFile): boolean => root.variables.some(({ name }) => values.has(name))
  const isBackend = (file: SettingsFile): boolean => {
    if (!root.backend || root.backend.type === 'cloud') return false
    if (saysBackend(file) && !isVarFile(file)) return file.values.size > 0
    return locatesState(root.backend, file) && (saysBackend(file) || !isVarFile(file) || !setsVariable(file))
  }

  const others = roots.filter((path) => path !== root.path)
  const near = files.filter((file) => file.owner === undefined && isNear(file.path, root.path, others))
  // One file that names a state cannot be for two roots.
  const isOnlyFor = (file: SettingsFile): boolean => !others.some((other) => isNear(file.path, other, roots))
  const hasOwnName = root.backend !== undefined && namesState(root.backend)
  const choose = (isWanted: (file: SettingsFile) => boolean, fits: (file: SettingsFile) => boolean): Candidate[] => {
    const inside = own.filter((file) => !isAutomatic(file) && isWanted(file))
    const chosen = inside.length > 0 ? inside : near.filter((file) => isWanted(file) && fits(file))
    const paths = chosen.map(({ path }) => posix.relative(root.path, path))
    const names = namesOf(paths, root.path)
    return chosen.map((file, at) => ({ ...file, relative: paths[at] ?? '', name: names[at] ?? '' }))
  }
  const variables = choose((file) => isVarFile(file) && !isBackend(file), setsVariable)
  const backends = choose(
    isBackend,
    (file) => (saysBackend(file) || !hasOwnName) && (isOnlyFor(file) || (hasOwnName && !namesState(file))),
  )
  // `shared` is an environment too, where it has a state as the others do.
  const states = backends.filter(namesState).map(({ name }) => name)
  const settled = (file: Candidate): Candidate =>
    isCommon(file.name) && !(states.length > 1 && states.includes(file.name)) ? { ...file, name: '' } : file
  return { automatic: own.filter(isAutomatic), variables: variables.map(settled), backends: backends.map(settled) }
}

/** Whether a file outside every root is no nearer to another root, and names no other. */
function isNear(file: string, root: string, others: readonly string[]): boolean {
  const depth = (path: string): number => file.split('/').findIndex((step, at) => step !== path.split('/')[at])
  const foreign = wordsOf(file).filter((word) => !wordsOf(root).includes(word))
  return !others.some((other) => depth(other) > depth(root) || wordsOf(other).some((word) => foreign.includes(word)))
}
