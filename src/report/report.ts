import { REFUSALS, type Failure } from '../base/errors.js'
import type { CertificateFacts, Finding, Severity } from '../rules/finding.js'

export const VERDICTS = ['pass', 'warn', 'block', 'error'] as const
export type Verdict = (typeof VERDICTS)[number]

/** From the quietest to the worst: of several, the last one stands. */
export const OUTCOMES = [
  'nothing-due',
  'awaiting-approval',
  'renewed',
  'unverified',
  'deferred',
  'blocked',
  'failed',
] as const
export type Outcome = (typeof OUTCOMES)[number]

/** What the coming renewal would do. */
export interface Preview {
  safe: 'yes' | 'only-with-renew' | 'no' | 'unknown'
  renews: string[]
  rebinds: string[]
  /** Why it is unknown. */
  reason?: string
}

/** What `apply` or `renew` did. */
export interface Rollout {
  /** What happened, in sentences, the most urgent first. */
  headline: string[]
  applied: string[]
  notApplied: string[]
  held: string[]
  issued: string[]
  outcome?: Outcome
  /** This run asked an issuer for a certificate and got none that was usable. */
  attemptFailed?: boolean
  breakGlass?: string
  retry?: string
}

export interface RootReport {
  path: string
  workspace: string
  verdict: Verdict
  certificates: CertificateFacts[]
  findings: Finding[]
  failure?: Failure
  preview?: Preview
  rollout?: Rollout
  issueNumber?: number
  pullRequestNumber?: number
}

export interface Matrix {
  include: { name: string; id: string; 'working-directory': string; tools: string }[]
}

export interface Report {
  schemaVersion: 1
  command: string
  verdict: Verdict
  /** The time that it was judged at. */
  now: string
  roots: RootReport[]
  /** A failure that belongs to no root. */
  failure?: Failure
  /** What was posted, or why nothing was. */
  notes: string[]
  matrix?: Matrix
}

const SEVERITIES: readonly Severity[] = ['notice', 'warn', 'block']

export function worst<T>(scale: readonly T[], values: readonly T[]): T | undefined {
  return scale.findLast((step) => values.includes(step))
}

function verdictOf(failure: Failure | undefined, parts: readonly Verdict[]): Verdict {
  const own: Verdict[] = failure ? [REFUSALS.some((reason) => reason === failure.reason) ? 'block' : 'error'] : []
  return worst(VERDICTS, [...parts, ...own]) ?? 'pass'
}

export function worstFirst<T>(items: readonly T[], findingOf: (item: T) => Finding): T[] {
  return [...items].sort(
    (a, b) => SEVERITIES.indexOf(findingOf(b).severity) - SEVERITIES.indexOf(findingOf(a).severity),
  )
}

export function rootReport(root: Omit<RootReport, 'verdict'>): RootReport {
  const { path, workspace, failure, rollout } = root
  const parts = root.findings.map(({ rule, severity }): Verdict => {
    if (rule === 'plan-errored') return 'error'
    // Under break-glass the findings stand in the report, but what they blocked has been applied.
    return severity === 'notice' ? 'pass' : severity === 'block' && rollout?.breakGlass ? 'warn' : severity
  })
  if (rollout?.outcome === 'deferred' || rollout?.outcome === 'unverified') parts.push('warn')
  const verdict = verdictOf(failure, parts)
  return {
    ...{ path, workspace, verdict },
    ...root,
    verdict,
    findings: worstFirst(root.findings, (finding) => finding),
  }
}

export function wholeReport(report: Omit<Report, 'schemaVersion' | 'verdict'>): Report {
  const verdict = verdictOf(
    report.failure,
    report.roots.map((root) => root.verdict),
  )
  return { ...{ schemaVersion: 1, command: report.command, verdict }, ...report, verdict }
}

export function needsRenewal({ status }: CertificateFacts): boolean {
  return status === 'due' || status === 'expired' || status === 'revoked'
}

export function rootName({ path, workspace }: Pick<RootReport, 'path' | 'workspace'>): string {
  return workspace === 'default' ? path : `${path} (${workspace})`
}
