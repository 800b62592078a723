// Runs the pure core in process, as `plan` and `scan` do on a `plan-json`.
import { takeSnapshot } from '../../src/inventory/snapshot.js'
import { parsePlan } from '../../src/plan/parse.js'
import { certificatesOf, runRules } from '../../src/rules/judge.js'
import { NO_POLICY } from '../../src/rules/policy.js'
import { CHANGE_RULES, STATE_RULES } from '../../src/rules/registry.js'
import type { Handshake } from '../../src/rules/rule.js'
import { planText, refreshText, type Planned } from './plan-builder.js'

export const NOW = Date.parse('2030-01-01T00:00:00Z')

export interface JudgeOptions {
  now?: number
  /** By provider name, as a lock file gives them. */
  versions?: Record<string, string>
  handshakes?: Handshake[]
}

export function judgeText(text: string, { now = Date.now(), versions = {}, handshakes = [] }: JudgeOptions = {}) {
  const plan = parsePlan(text)
  const snapshot = takeSnapshot(plan, { now, versions: new Map(Object.entries(versions)) })
  const scanning = plan.kind !== 'plan'
  const findings = runRules([...STATE_RULES, ...(scanning ? [] : CHANGE_RULES)], {
    ...snapshot,
    scanning,
    handshakes,
    slowRollout: 5,
    sourceOf: () => undefined,
    scrub: (texts) => [...texts],
  })
  const alarms = findings.filter(({ severity }) => severity !== 'notice')
  return {
    findings,
    certificates: certificatesOf(snapshot, NO_POLICY),
    /** Every warning and block, as "block delete-in-use", sorted. */
    alarms: [...new Set(alarms.map(({ severity, rule }) => `${severity} ${rule}`))].sort(),
    /** The addresses that one rule fires on. */
    at: (rule: string) => findings.filter((finding) => finding.rule === rule).map(({ address }) => address),
    finding: (rule: string) => findings.find((finding) => finding.rule === rule),
  }
}

export function judgePlan(resources: Planned[], options: JudgeOptions = {}) {
  return judgeText(planText(resources), { now: NOW, ...options })
}

export function judgeScan(resources: Planned[], options: JudgeOptions = {}) {
  return judgeText(refreshText(resources), { now: NOW, ...options })
}
