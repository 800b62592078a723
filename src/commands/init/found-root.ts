// Reads one root or Terragrunt unit for `init`.
import { unique } from '../../base/collections.js'
import { blocksOf } from '../../hcl/block.js'
import { hasBackend } from '../../source/discovery.js'
import { blocksIn } from '../../source/files.js'
import { Sources } from '../../source/sources.js'
import { readUnit } from '../../source/unit.js'
import { candidatesFor, type RootFacts } from './candidates.js'
import { settingsOf, type StateSettings } from './entry.js'
import { gapsOf } from './gaps.js'
import { layoutOf } from './layout.js'
import { valuesOf, type SettingsFile } from './settings-files.js'
import { TOOLS, evidentTool, type Tool } from './tools.js'

export const HCP_HOST = 'app.terraform.io'

export interface FoundRoot {
  path: string
  isUnit: boolean
  /** For a unit, the one that Terragrunt runs. Undefined where it gives no sign. */
  tool?: Tool
  hasBackend: boolean
  /** HCP Terraform or Terraform Enterprise keeps its state. */
  isOnHcp: boolean
  /** Those that it needs a token for. */
  hosts: string[]
  settings: StateSettings
  /** The paths of the files that its settings name, or that Terraform reads by itself. */
  uses: string[]
  /** What could not be worked out, in whole sentences. */
  doubts: string[]
}

export function foundRoot(
  folder: string,
  path: string,
  files: readonly SettingsFile[],
  roots: readonly string[],
): FoundRoot {
  const sources = new Sources(folder)
  const own = sources.blocksIn(folder)
  const all = sources.localFolders().flatMap((module) => sources.blocksIn(module))
  const block = blocksOf({ blocks: own }, 'terraform')
    .flatMap((one) => blocksOf(one, 'backend', 'cloud'))
    .at(-1)
  const backend = block && {
    type: block.labels[0] ?? block.type,
    // An empty setting is there for `-backend-config` to fill in.
    values: new Map([...valuesOf(block)].filter(([, value]) => value !== '')),
    readsVariables: /\b(?:var|local)\./.test(block.body),
  }
  const facts: RootFacts = {
    path,
    backend,
    variables: blocksOf({ blocks: own }, 'variable').map(({ labels: [name = ''], arguments: values }) => ({
      name,
      isRequired: !values.has('default'),
    })),
    usesWorkspaces:
      ['workspace_key_prefix', 'workspaces.tags', 'workspaces.prefix'].some((name) => backend?.values.has(name)) ||
      all.some(({ body }) => /\b(?:terraform|tofu)\.workspace\b/.test(body)),
  }
  const candidates = candidatesFor(facts, files, roots)
  const { states, guesses, pending = [] } = layoutOf(facts, candidates)
  const isOnHcp = backend?.type === 'cloud' || backend?.type === 'remote'
  const hostOf = (given: readonly Pick<SettingsFile, 'values'>[]): string =>
    given.findLast(({ values }) => values.has('hostname'))?.values.get('hostname') ?? HCP_HOST
  const usesRegistry = blocksOf({ blocks: all }, 'module').some(({ arguments: values }) =>
    values.get('source')?.constant?.startsWith(`${HCP_HOST}/`),
  )
  return {
    path,
    isUnit: false,
    // Only OpenTofu lets a backend read variables.
    tool: backend?.readsVariables ? 'tofu' : evidentTool(folder),
    hasBackend: backend !== undefined,
    isOnHcp,
    hosts: unique([
      ...(isOnHcp ? states.map(({ backends }) => hostOf([backend, ...backends])) : []),
      ...(usesRegistry ? [HCP_HOST] : []),
    ]),
    settings: settingsOf(states),
    uses: [
      ...candidates.automatic,
      ...pending,
      ...states.flatMap((state) => [...state.variables, ...state.backends]),
    ].map((file) => file.path),
    doubts: [...guesses, ...gapsOf(facts, states, [...candidates.automatic, ...pending])],
  }
}

/** Terragrunt gives a unit its backend and its variables. */
export function foundUnit(folder: string, path: string): FoundRoot {
  const unit = readUnit(folder)
  const text = unit.files.map(({ scope }) => scope.source).join('\n')
  const isOnHcp = /\bbackend\s*(?:=\s*)?"remote"|^\s*cloud\s*\{/m.test(text)
  // A module that is downloaded may bring a backend.
  const mayHaveBackend = unit.source?.address !== undefined || !unit.complete
  return {
    path,
    isUnit: true,
    tool: TOOLS.find((tool) => unit.binary?.includes(tool)) ?? evidentTool(folder),
    hasBackend: unit.setsBackend || mayHaveBackend || hasBackend(blocksIn(unit.source?.folder ?? folder)),
    isOnHcp,
    hosts: isOnHcp ? [/^\s*hostname\s*=\s*"([^"$]+)"/m.exec(text)?.[1] ?? HCP_HOST] : [],
    settings: {},
    uses: [],
    doubts: unit.complete
      ? []
      : ['A file that it includes could not be found or read. Check it with `terragrunt render` in its folder.'],
  }
}
