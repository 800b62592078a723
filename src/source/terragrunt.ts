import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { groupBy, unique } from '../base/collections.js'
import { readIfPresent } from '../config/files.js'
import type { Root } from '../config/settings.js'
import { blocksOf } from '../hcl/block.js'
import { GAP, isWhole } from '../hcl/evaluate.js'
import { blocksIn, foldersWith, isConfigurationFile } from './files.js'
import { UNIT_FILE } from './terragrunt-functions.js'
import { readUnit, type Unit } from './unit.js'

export interface Dependency {
  directory: string
  /** The names that the unit reads: none for order only, and undefined where they cannot be told. */
  outputs: string[] | undefined
}

/** What certgate.yml and the inputs give a folder. */
export type Given = Pick<Root, 'varFiles' | 'backendConfig'>

export const NOTHING_GIVEN: Given = { varFiles: [], backendConfig: [] }

export function hasUnitFile(directory: string): boolean {
  return existsSync(join(directory, UNIT_FILE))
}

/** Every folder with a `terragrunt.hcl` that Terragrunt can run in. Needs `loadHclParser`, as does all in this file. */
export function unitsUnder(top: string): Unit[] {
  const all = [...foldersWith(top, (name) => name === UNIT_FILE)].sort().map(readUnit)
  const included = new Set(
    all.flatMap(({ files }) => files[0]?.includes() ?? []).flatMap((include) => include?.file.path ?? []),
  )
  return all.filter((unit) => {
    if (hasTerraformFiles(unit.directory)) return true
    const generates = unit.files.some(({ blocks }) => blocks.some(({ type }) => type === 'generate'))
    return !included.has(join(unit.directory, UNIT_FILE)) && (unit.source !== undefined || generates || !unit.complete)
  })
}

/** The folders under this one that need Terragrunt. */
export function findUnits(top: string): string[] {
  return unitsUnder(top)
    .filter((unit) => needsTerragrunt(unit, NOTHING_GIVEN))
    .map(({ directory }) => directory)
}

function hasTerraformFiles(directory: string): boolean {
  return readdirSync(directory).some(isConfigurationFile)
}

/** False for a folder that works as a plain root: one with its own code, its own backend and a value for each variable. */
export function needsTerragrunt(unit: Unit, given: Given): boolean {
  const { directory, source } = unit
  if (!hasTerraformFiles(directory) || (source && source.folder !== directory)) return true
  if ((unit.setsBackend || !unit.complete) && !hasOwnState(directory, given)) return true
  return given.varFiles.length === 0 && lacksVariables(directory)
}

/** Whether Terraform alone would find a state for this folder. */
export function hasOwnState(directory: string, { backendConfig }: Given): boolean {
  const terraform = blocksIn(directory).filter(({ type }) => type === 'terraform')
  const backend = terraform.flatMap((block) => blocksOf(block, 'backend', 'cloud')).at(-1)
  // An empty one is there for Terragrunt to fill in, as is one that does not say where the state is.
  const isPlaced =
    backend?.type === 'cloud' ||
    /\b(?:key|path|prefix|address|workspaces|conn_str|secret_suffix|bucket)\b/.test(backend?.body ?? '')
  const isFilledIn = backendConfig.length > 0 || argumentsFromEnvironment().includes('-backend-config')
  if (backend && (isPlaced || isFilledIn)) return true
  return ['terraform.tfstate', 'terraform.tfstate.d'].some((name) => existsSync(join(directory, name)))
}

function argumentsFromEnvironment(): string {
  return Object.entries(process.env)
    .flatMap(([name, value]) => (name.startsWith('TF_CLI_ARGS') ? [value] : []))
    .join(' ')
}

function lacksVariables(directory: string): boolean {
  if (argumentsFromEnvironment().includes('-var')) return false
  const automatic = readdirSync(directory).filter((name) => /^(?:terraform|.*\.auto)\.tfvars(?:\.json)?$/.test(name))
  const text = automatic.map((name) => readIfPresent(join(directory, name))).join('\n')
  const assigned = new Set(Array.from(text.matchAll(/([\w-]+)"?\s*[=:]/g), ([, name]) => name))
  return blocksIn(directory).some(
    ({ type, labels: [name = ''], arguments: values }) =>
      type === 'variable' && !values.has('default') && !assigned.has(name) && !(`TF_VAR_${name}` in process.env),
  )
}

/** Those whose path can be told from the files; see `hasUnknownDependencies`. None for a folder that is no unit. */
export function dependenciesOf(directory: string): Dependency[] {
  const all = hasUnitFile(directory) ? readUnit(directory).dependencies : []
  const known = all.filter((one) => one.enabled && isWhole(one.directory))
  return Array.from(
    groupBy(known, (one) => one.directory),
    ([folder, blocks]) => {
      const lists = blocks.map(({ outputs, readsOutputs }) => (readsOutputs === false ? [] : outputs))
      return {
        directory: folder,
        outputs: lists.every((list) => list !== undefined) ? unique(lists.flat()) : undefined,
      }
    },
  )
}

/** Whether `dependenciesOf` may lack some, which only Terragrunt can tell. */
export function hasUnknownDependencies(directory: string): boolean {
  if (!hasUnitFile(directory)) return false
  const { complete, dependencies } = readUnit(directory)
  return !complete || dependencies.some((one) => one.enabled && one.directory.includes(GAP))
}
