import { oneLine } from '../../base/text.js'
import type { Severity } from '../../rules/finding.js'
import { rootName, worstFirst, type Report } from '../report.js'
import { rolloutLines } from './sections.js'
import { logLine } from './terminal.js'

export interface Annotation {
  level: 'error' | 'warning' | 'notice'
  title: string
  message: string
  file?: string
  startLine?: number
}

const LEVELS: Record<Severity, Annotation['level']> = { block: 'error', warn: 'warning', notice: 'notice' }
// GitHub shows no more than this of each level.
const MOST = 10

export function annotationsOf({ roots, failure, warnings = [] }: Report): Annotation[] {
  const outcomes = [
    { failure, rollout: undefined, title: 'certgate' },
    ...roots.map((root) => ({ ...root, title: `certgate: ${rootName(root)}` })),
  ].flatMap(({ failure: failed, rollout, title }): Annotation[] => {
    if (!failed && rollout?.outcome !== 'deferred' && rollout?.outcome !== 'unverified') return []
    const lines = [...(rollout ? rolloutLines(rollout) : []), ...(failed ? [failed.message, failed.remedy] : [])]
    return [{ level: failed ? 'error' : 'warning', title, message: lines.join(' ') }]
  })
  const findings = worstFirst(
    roots.flatMap((root) => root.findings),
    (finding) => finding,
  ).map(({ severity, rule, message, fix, location }): Annotation => ({
    level: LEVELS[severity],
    title: `certgate: ${rule}`,
    message: `${message} ${fix}`,
    file: location?.file,
    startLine: location?.line,
  }))
  const others = warnings.map((message): Annotation => ({ level: 'warning', title: 'certgate', message }))
  return Object.values(LEVELS)
    .flatMap((level) => [...outcomes, ...others, ...findings].filter((one) => one.level === level).slice(0, MOST))
    .map((one) => ({ ...one, title: logLine(one.title), message: logLine(oneLine(one.message)) }))
}
