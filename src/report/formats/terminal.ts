import Table from 'cli-table3'
import type { Failure } from '../../base/errors.js'
import { capped, listed, oneLine } from '../../base/text.js'
import type { Finding } from '../../rules/finding.js'
import { rootName, type Report, type RootReport } from '../report.js'
import { counts, previewLines, remaining, rolloutLines, statusOf, waiverNote } from './sections.js'

const BORDERS = [
  'top',
  'top-mid',
  'top-left',
  'top-right',
  'bottom',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
  'left',
  'left-mid',
  'mid',
  'mid-mid',
  'right',
  'right-mid',
]
const MOST_ROWS = 200

/** One line that a runner cannot take for a workflow command, in either of its two forms. */
export function logLine(text: string): string {
  const indent = /^ */.exec(text)?.[0] ?? ''
  return indent + oneLine(text).replace(/^::/, ': :').replaceAll('##[', '## [')
}

function certificateTable({ certificates }: RootReport, now: number): string[] {
  if (certificates.length === 0) return []
  const table = new Table({
    head: ['STATUS', 'TIME LEFT', 'NAMES', 'ADDRESS'],
    chars: { ...Object.fromEntries(BORDERS.map((name) => [name, ''])), middle: '  ' },
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  })
  for (const one of certificates.slice(0, MOST_ROWS)) {
    const left = one.notAfter ? remaining(one, now).replace(/ left$/, '') : '-'
    table.push([
      statusOf(one),
      left,
      capped(oneLine(listed(one.names, 2)), 60) || '-',
      capped(oneLine(one.address), 160),
    ])
  }
  const more =
    certificates.length > MOST_ROWS ? [`and ${certificates.length - MOST_ROWS} more, in the JSON report`] : []
  return [...table.toString().split('\n'), ...more, '']
}

function findingLines(finding: Finding): string[] {
  const { severity, rule, address, message, fix, hcl, chain = [], order = [], ofRenewal } = finding
  const waiver = waiverNote(finding)
  return [
    `${severity.toUpperCase()} ${rule} ${address}`,
    `  ${ofRenewal ? 'At renewal: ' : ''}${message}`,
    ...(chain.length > 1 ? [`  Chain: ${chain.join(' -> ')}`] : []),
    ...(order.length > 0 ? [`  A plain apply would: ${order.join('; ')}`] : []),
    `  Fix: ${fix}`,
    ...(hcl?.split('\n').map((line) => `    ${line}`) ?? []),
    ...(waiver ? [`  ${waiver}`] : []),
    '',
  ]
}

function failureLines(failure: Failure | undefined): string[] {
  return failure ? [`ERROR ${failure.message}`, `  ${failure.remedy}`, ''] : []
}

function rootLines(root: RootReport, now: number): string[] {
  const lead = [
    ...(root.rollout ? rolloutLines(root.rollout) : []),
    ...(root.preview ? previewLines(root.preview) : []),
  ]
  return [
    `Root ${rootName(root)}: ${root.verdict}${root.rollout?.outcome ? `, ${root.rollout.outcome}` : ''}`,
    ...lead,
    '',
    ...failureLines(root.failure),
    ...certificateTable(root, now),
    ...root.findings.flatMap(findingLines),
  ]
}

export function renderText(report: Report): string {
  if (report.matrix) return JSON.stringify(report.matrix)
  const findings = report.roots.flatMap((root) => root.findings)
  return [
    ...report.roots.flatMap((root) => rootLines(root, Date.parse(report.now))),
    ...failureLines(report.failure),
    ...report.notes,
    ...(report.warnings ?? []).map((warning) => `WARN ${warning}`),
    `certgate ${report.command}: ${report.verdict}${report.roots.length > 0 ? ` (${counts(findings)})` : ''}`,
  ]
    .map(logLine)
    .join('\n')
}
