import type { Failure } from '../../base/errors.js'
import { code, codeList, plural } from '../../base/text.js'
import { timeLeft } from '../../base/time.js'
import type { CertificateFacts, Finding, Severity } from '../../rules/finding.js'
import { hclBlock, prose, table } from './markdown.js'
import { rootName, worstFirst, type Preview, type Rollout, type RootReport } from '../report.js'

const ICONS: Record<Severity, string> = { block: '🛑', warn: '⚠️', notice: 'ℹ️' }
const ROWS_A_TABLE = 100

export function remaining({ notAfter }: Pick<CertificateFacts, 'notAfter'>, now: number): string {
  return notAfter ? timeLeft(Date.parse(notAfter), now) : 'end unknown'
}

export function statusOf({ status, critical }: CertificateFacts): string {
  return critical && status === 'due' ? 'critical' : status
}

export function counts(findings: readonly Finding[]): string {
  const count = (severity: Severity): number => findings.filter((finding) => finding.severity === severity).length
  const parts = [
    [count('block'), 'blocking finding'],
    [count('warn'), 'warning'],
    [count('notice'), 'notice'],
  ] as const
  return parts.flatMap(([number, noun]) => (number > 0 ? plural(number, noun) : [])).join(', ') || 'no findings'
}

export function waiverNote({ waiver }: Finding): string | undefined {
  return waiver && `${waiver.ended ? 'Its waiver ended on' : 'Waived until'} ${waiver.until}: ${code(waiver.reason)}`
}

function findingSection(finding: Finding, root?: RootReport): string {
  const { rule, severity, address, message, fix, hcl, chain = [], order = [], ofRenewal } = finding
  const subject = [address && code(address), root && `in ${code(rootName(root))}`].filter(Boolean).join(' ')
  return [
    `#### ${ICONS[severity]} ${rule}${subject ? `: ${subject}` : ''}`,
    `${ofRenewal ? '**At renewal:** ' : ''}${prose(message)}`,
    chain.length > 1 && `**Chain:** ${chain.map(code).join(' → ')}`,
    order.length > 0 && `**A plain apply would:**\n${order.map((step, at) => `${at + 1}. ${prose(step)}`).join('\n')}`,
    `**Fix:** ${prose(fix)}`,
    hcl && hclBlock(hcl),
    prose(waiverNote(finding) ?? ''),
  ]
    .filter(Boolean)
    .join('\n\n')
}

/** The findings of all roots, worst first. */
export function findingSections(roots: readonly RootReport[]): string[] {
  const all = roots.flatMap((root) => root.findings.map((finding) => ({ root, finding })))
  return worstFirst(all, ({ finding }) => finding).map(({ root, finding }, at, sorted) => {
    const repeatsChain =
      sorted[at - 1]?.root === root && sorted[at - 1]?.finding.chain?.join() === finding.chain?.join()
    return findingSection(repeatsChain ? { ...finding, chain: [] } : finding, roots.length > 1 ? root : undefined)
  })
}

export function failureSection({ message, remedy }: Omit<Failure, 'reason'>, where: readonly string[] = []): string {
  return `> ❌ ${where.length > 0 ? `${codeList(where, 50)}: ` : ''}${prose(message)}\n>\n> ${prose(remedy)}`
}

function endCell(certificate: CertificateFacts, now: number): string {
  // Beside long addresses, the column would otherwise shrink to one word a line.
  const left = remaining(certificate, now).replaceAll(' ', '&nbsp;')
  return certificate.notAfter ? `${certificate.notAfter.slice(0, 10)} (${left})` : ''
}

/** Soonest end first, in several tables so that a long one can be cut between them. */
export function inventorySections(roots: readonly RootReport[], now: number): string[] {
  const several = roots.length > 1
  const rows = roots
    .flatMap((root) => root.certificates.map((certificate) => ({ root, certificate })))
    .sort((a, b) => (a.certificate.notAfter ?? 'z').localeCompare(b.certificate.notAfter ?? 'z'))
    .map(({ root, certificate }) => [
      codeList(certificate.names, 2),
      statusOf(certificate),
      endCell(certificate, now),
      ...(several ? [code(rootName(root))] : []),
      code(certificate.address),
      codeList(certificate.servedBy, 2),
    ])
  const head = ['Names', 'Status', 'Ends', ...(several ? ['Root'] : []), 'Address', 'Served by']
  return Array.from({ length: Math.ceil(rows.length / ROWS_A_TABLE) }, (_, at) =>
    table([head, ...rows.slice(at * ROWS_A_TABLE, (at + 1) * ROWS_A_TABLE)]),
  )
}

export function previewLines({ safe, renews, rebinds, reason }: Preview): string[] {
  const verdict = {
    yes: 'Renewing is safe.',
    'only-with-renew': 'Renewing is safe with certgate `renew`, which issues first. It is not safe with a plain apply.',
    no: 'Renewing is not safe yet: mend the findings marked "At renewal" first.',
    unknown: `Whether renewing is safe is not known: ${reason ?? 'it could not be planned.'}`,
  }[safe]
  const effects = [
    renews.length > 0 && `reissues ${codeList(renews, 10)}`,
    rebinds.length > 0 && `rebinds ${codeList(rebinds, 10)}`,
  ]
  return [verdict, ...(effects.some(Boolean) ? [`It ${effects.filter(Boolean).join(', and ')}.`] : [])]
}

export function rolloutLines({ headline, applied, notApplied, breakGlass, retry }: Rollout): string[] {
  return [
    ...headline,
    (applied.length > 0 || retry !== undefined) && `Applied: ${codeList(applied, 30) || 'nothing'}.`,
    notApplied.length > 0 && `Not applied: ${codeList(notApplied, 30)}.`,
    breakGlass !== undefined && `Blocking findings were overridden by break-glass: ${code(breakGlass)}`,
    retry !== undefined && `To retry, run the job again, or: ${code(retry)}`,
  ].filter((line) => line !== false)
}

export function bullets(lines: readonly string[]): string {
  return lines.map((line) => `- ${prose(line)}`).join('\n')
}
