// Works out the states of one root, and the files of each, from what lies beside it.
import { groupBy, unique } from '../../base/collections.js'
import { codeList } from '../../base/text.js'
import { ENVIRONMENT_NAME } from '../../config/schema.js'
import { lackedSettings, namesState } from './backends.js'
import type { Candidate, Candidates, RootFacts } from './candidates.js'
import { wordsOf } from './names.js'
import type { SettingsFile } from './settings-files.js'

/** One state of a root. Without a name, it is the only one. */
export interface State {
  name?: string
  workspace?: string
  variables: Candidate[]
  backends: Candidate[]
}

export interface Layout {
  states: State[]
  /** What was guessed, in whole sentences. */
  guesses: string[]
  /** The var files of states that could not be found. */
  pending?: Candidate[]
}

export function layoutOf(root: RootFacts, found: Candidates): Layout {
  const usable = (files: Candidate[]): Candidate[] => files.filter(({ name }) => !name || ENVIRONMENT_NAME.test(name))
  const [variables, backends] = [usable(found.variables), usable(found.backends)]
  if (backends.some(({ name }) => name)) {
    const guess =
      'It uses workspaces as well as backend files. Give each environment its `workspace`, unless that is `default`.'
    return { states: byBackend(variables, backends), guesses: root.usesWorkspaces ? [guess] : [] }
  }
  return byVarFile(root, { ...found, variables, backends })
}

function isWithin(name: string, other: string): boolean {
  return wordsOf(name).every((word) => wordsOf(other).includes(word))
}

function isSame(name: string, other: string): boolean {
  return isWithin(name, other) && isWithin(other, name)
}

/** Later files win, so the most general goes first. */
function generalFirst(files: readonly Candidate[]): Candidate[] {
  return [...files].sort((a, b) => wordsOf(a.name).length - wordsOf(b.name).length)
}

function byBackend(variables: readonly Candidate[], backends: readonly Candidate[]): State[] {
  // `prod/backend.hcl` with only a bucket is a part of `prod/eu.hcl`, and no state of its own.
  const isPart = (file: Candidate): boolean =>
    !file.name ||
    (!namesState(file) && backends.some(({ name }) => isWithin(file.name, name) && !isSame(file.name, name)))
  const groups = groupBy(
    backends.filter((file) => !isPart(file)),
    ({ name }) => wordsOf(name).sort().join(),
  )
  const names = [...groups.values()].map(([first]) => first?.name ?? '')
  return [...groups.values()].flatMap((own, at) => {
    const name = names[at] ?? ''
    // Two files that each name a state cannot be told apart by this name.
    if (own.filter(namesState).length > 1) return []
    const isAnothers = (file: Candidate): boolean => names.some((other) => other !== name && isSame(file.name, other))
    const layers = variables.filter((file) => isWithin(file.name, name) && !isAnothers(file))
    const longer = variables.filter((file) => isWithin(name, file.name) && !isAnothers(file))
    const takesLonger = !layers.some((file) => file.name) && longer.length === 1
    const isOverridden = (file: Candidate): boolean => namesState(file) && own.some(namesState)
    const parts = backends.filter((file) => isPart(file) && isWithin(file.name, name) && !isOverridden(file))
    return {
      name,
      variables: generalFirst([...layers, ...(takesLonger ? longer : [])]),
      backends: [...generalFirst(parts), ...own],
    }
  })
}

function overlap(file: SettingsFile, other: SettingsFile): boolean {
  return [...file.values.keys()].some((name) => other.values.has(name))
}

function byVarFile(root: RootFacts, { automatic, variables, backends }: Candidates): Layout {
  const shared = variables.filter(({ name }) => !name)
  const named = variables.filter(({ name }) => name)
  const names = unique(named.map(({ name }) => name))
  const one = (files: Candidate[]): Layout => ({ states: [{ variables: files, backends }], guesses: [] })
  const each = (areWorkspaces: boolean): State[] =>
    names.map((name) => ({
      name,
      workspace: areWorkspaces ? name : undefined,
      variables: [...shared, ...named.filter((file) => file.name === name)],
      backends,
    }))
  const areAlternatives = named.some((file) => named.some((other) => other.name !== file.name && overlap(file, other)))
  const usesWorkspaces = root.usesWorkspaces || named.some(({ relative }) => /workspace/i.test(relative))
  if (names.length === 0 || (!areAlternatives && !usesWorkspaces)) {
    const overriding = named.filter((file) => automatic.some((other) => overlap(file, other)))
    const files = codeList(overriding.map(({ relative }) => relative))
    const guesses = files
      ? [
          `${files} overrides values that Terraform reads by itself. Take it out of \`var-files\` if it is for another state.`,
        ]
      : []
    return { ...one([...shared, ...named]), guesses }
  }
  if (root.backend?.readsVariables) return { states: each(false), guesses: [] }
  if (root.backend?.values.has('workspaces.name')) return one(shared)
  const guess = `Its var files were taken to be for the workspaces ${codeList(names, 10)}. Compare them with \`terraform workspace list\`.`
  // With a partial backend, a script may well give each its own state by `-backend-config`.
  if (!usesWorkspaces && lackedSettings(root.backend, backends).length > 0) {
    const files = codeList(
      named.map(({ relative }) => relative),
      10,
    )
    const advice = `It seems to have a state for each of ${files}. List them under \`environments\`, each with its \`backend-config\`.`
    return { ...one(shared), guesses: [advice], pending: named }
  }
  return { states: each(true), guesses: [guess] }
}
