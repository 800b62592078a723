// The folder that a unit names as its source looks like a root module, but its state is the unit's.
import { join, sep } from 'node:path'
import { GAP } from '../hcl/evaluate.js'
import { hasLocalState, placedBackend, type Given } from './own-state.js'
import type { Unit } from './unit.js'

function isSourceOf({ source }: Unit, folder: string, repository: string): boolean {
  if (!source) return false
  if (source.address === undefined) return matches(source.folder, folder)
  // It may be this very repository, at a tag.
  const inside = /[^:/]\/\/([^?]+)/.exec(source.address)?.[1]
  return inside !== undefined && /\w/.test(inside) && matches(join(repository, inside, '.'), folder)
}

function matches(pattern: string, folder: string): boolean {
  if (!pattern.includes(GAP) || !/\w/.test(pattern)) return pattern === folder
  const parts = pattern.split(GAP).map((part) => part.replace(/[^\w\s]/g, '\\$&'))
  return new RegExp(`^${parts.join('.*')}\\${sep}?$`).test(folder)
}

/** The units whose source this folder is. None where Terraform would find the folder's own state. */
export function unitsMadeFrom(folder: string, given: Given, units: () => readonly Unit[], repository: string): Unit[] {
  if (given.backendConfig.length > 0 || hasLocalState(folder)) return []
  const users = units().filter((unit) => unit.directory !== folder && isSourceOf(unit, folder, repository))
  if (users.length === 0) return users
  const isShared = ![undefined, 'local'].includes(placedBackend(folder, given))
  return isShared && !users.some(({ setsBackend }) => setsBackend) ? [] : users
}
