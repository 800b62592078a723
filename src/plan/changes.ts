import { isRecord, unique } from '../base/collections.js'
import type { Action, Resource } from './types.js'
import { isEmpty, overlaps } from './values.js'

export function actionOf(resource: Resource | undefined): Action {
  return resource?.change?.action ?? 'no-op'
}

/** Whether applying the plan does something to a managed object. */
export function isChanging(resource: Resource | undefined): boolean {
  return resource?.mode === 'managed' && !['no-op', 'read'].includes(actionOf(resource))
}

export function isReplaced(resource: Resource): boolean {
  return ['delete-create', 'create-delete', 'create-forget'].includes(actionOf(resource))
}

export function isCreated(resource: Resource): boolean {
  return actionOf(resource) === 'create' || isReplaced(resource)
}

export function isDestroyed(resource: Resource): boolean {
  return ['delete', 'delete-create', 'create-delete'].includes(actionOf(resource))
}

/** Destroyed with no successor in place. */
export function isDestroyedFirst(resource: Resource): boolean {
  return ['delete', 'delete-create'].includes(actionOf(resource))
}

export interface Difference {
  /** Dotted, without list indexes. */
  path: string
  unknown: boolean
  before: unknown
  after: unknown
}

/** Where the plan changes a resource, or cannot yet say. Differences between two kinds of nothing are left out. */
export function differences({ before, change }: Resource): Difference[] {
  return change?.after ? compare(before, change.after, change.unknown) : []
}

export function compare(before: unknown, after: unknown, unknown?: unknown, path = ''): Difference[] {
  if (unknown === true) return [{ path, unknown: true, before, after: undefined }]
  if (before === after && !unknown) return []
  const sides = [before, after, unknown]
  if (sides.some(Array.isArray)) {
    const [was = [], will = [], marks = []] = sides.map((side): unknown[] => (Array.isArray(side) ? side : []))
    const length = Math.max(was.length, will.length, marks.length)
    return Array.from({ length }, (_, at) => compare(was[at], will[at], marks[at], path)).flat()
  }
  if (sides.some(isRecord)) {
    const [was = {}, will = {}, marks = {}] = sides.map((side) => (isRecord(side) ? side : {}))
    return Object.keys({ ...was, ...will, ...marks }).flatMap((key) =>
      compare(was[key], will[key], marks[key], path ? `${path}.${key}` : key),
    )
  }
  return isEmpty(before) && isEmpty(after) ? [] : [{ path, unknown: false, before, after }]
}

export function changedPaths(resource: Resource): string[] {
  return unique(differences(resource).map(({ path }) => path))
}

/** Takes paths as `valuesAt` does. */
export function differencesAt(resource: Resource, paths: readonly string[]): Difference[] {
  const plain = paths.map((path) => path.replace(/\.\*.*/, '').replaceAll('\\.', '.'))
  return differences(resource).filter(({ path }) => plain.some((wanted) => overlaps(path, wanted)))
}

/** An attribute's name with no map key in it: keys are users' values. */
export function attributeOf(path: string): string {
  return path.split('.', 1)[0] ?? path
}
