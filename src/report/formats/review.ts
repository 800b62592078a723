// What a pull request's comment has of the plans that `apply` will be held to.
import { code, plural } from '../../base/text.js'
import { rootName, type RootReport } from '../report.js'
import { bullets } from './sections.js'

const DIGEST = /^<!-- certgate:plan (\S*) -->$/

export function changeSections(roots: readonly RootReport[]): string[] {
  return roots.flatMap(({ review, ...root }) => {
    if (!review?.count) return []
    const { changes, count } = review
    const more = count > changes.length ? [`and ${count - changes.length} more`] : []
    return `**${plural(count, 'change')} to review in ${code(rootName(root))}**\n${bullets([...changes, ...more])}`
  })
}

export function digestLines(roots: readonly RootReport[]): string[] {
  return roots.flatMap(({ review }) => review?.digests ?? []).map((digest) => `<!-- certgate:plan ${digest} -->`)
}

/** They count only at the very end, where no quoted text can be. */
export function digestsIn(body: string): string[] {
  const lines = body.trimEnd().split('\n')
  const last = lines.findLastIndex((line) => !line.startsWith('<!-- certgate:plan '))
  return lines.slice(last + 1).map((line) => DIGEST.exec(line)?.[1] ?? '')
}
