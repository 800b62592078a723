import { isRecord } from '../base/collections.js'

/**
 * The values at a dotted path. Lists are stepped through, `*` is any key, and `\.` is a dot inside a key.
 * Nulls are left out.
 */
export function valuesAt(value: unknown, path: string): unknown[] {
  if (isRecord(value) && !path.includes('.') && !Array.isArray(value[path]) && path !== '*') {
    return value[path] == null ? [] : [value[path]]
  }
  let found = [value]
  for (const key of keysOf(path)) {
    found = found.flatMap((one) => (isRecord(one) ? (key === '*' ? Object.values(one) : [one[key]]).flat() : []))
  }
  return found.filter((one) => one != null)
}

function keysOf(path: string): string[] {
  return path.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'))
}

export function textsAt(value: unknown, paths: readonly string[] = []): string[] {
  return paths
    .flatMap((path) => valuesAt(value, path))
    .filter((one): one is string => typeof one === 'string' && one !== '')
}

/** Whether anything at, above or below a path is marked in a mirror such as `after_unknown`. */
export function isMarked(mirror: unknown, path = ''): boolean {
  const visit = (node: unknown, keys: readonly string[]): boolean => {
    if (Array.isArray(node)) return node.some((item) => visit(item, keys))
    if (!isRecord(node)) return node === true
    const [key = '*', ...rest] = keys
    return key === '*' ? Object.values(node).some((item) => visit(item, rest)) : visit(node[key], rest)
  }
  return visit(mirror, path ? keysOf(path) : [])
}

/** Calls back for every string in a value, with the key that it stands under. */
export function eachText(value: unknown, visit: (text: string, key: string) => void, key = ''): void {
  if (typeof value === 'string') visit(value, key)
  else if (Array.isArray(value)) for (const item of value) eachText(item, visit, key)
  else if (isRecord(value)) for (const name in value) eachText(value[name], visit, name)
}

export function allTexts(value: unknown): string[] {
  const texts: string[] = []
  eachText(value, (text) => texts.push(text))
  return texts
}

/** Providers write "nothing" as null, "", false, 0, [] or {}, and not always the same way twice. */
export function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(isEmpty)
  return isRecord(value) ? Object.values(value).every(isEmpty) : !value
}

/** Whether one dotted path is the other, or lies inside it. */
export function overlaps(a: string, b: string): boolean {
  return a === b || a.startsWith(`${b}.`) || b.startsWith(`${a}.`)
}
