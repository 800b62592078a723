import * as v from 'valibot'
import { FAILURE_REASONS, badInput } from '../base/errors.js'
import { code } from '../base/text.js'
import { RULE_IDS } from '../rules/registry.js'
import { OUTCOMES, VERDICTS, type Report } from './report.js'

const texts = v.array(v.string())
const time = v.pipe(v.string(), v.isoTimestamp())
const failure = v.optional(v.object({ reason: v.picklist(FAILURE_REASONS), message: v.string(), remedy: v.string() }))

const certificate = v.object({
  address: v.string(),
  role: v.picklist(['issuer', 'store']),
  names: texts,
  fingerprint: v.nullable(v.string()),
  status: v.picklist(['valid', 'due', 'expired', 'revoked', 'planned', 'unknown']),
  critical: v.boolean(),
  notAfter: v.nullable(time),
  renewAt: v.nullable(time),
  issuer: v.nullable(v.string()),
  renewable: v.boolean(),
  servedBy: texts,
})

const finding = v.object({
  rule: v.picklist(RULE_IDS),
  severity: v.picklist(['block', 'warn', 'notice']),
  address: v.string(),
  message: v.string(),
  fix: v.string(),
  hcl: v.optional(v.string()),
  names: v.optional(texts),
  notAfter: v.optional(time),
  chain: v.optional(texts),
  order: v.optional(texts),
  location: v.optional(v.object({ file: v.string(), line: v.number() })),
  ofRenewal: v.optional(v.boolean()),
  waiver: v.optional(v.object({ reason: v.string(), until: v.string(), ended: v.boolean() })),
})

const root = v.object({
  path: v.string(),
  workspace: v.string(),
  verdict: v.picklist(VERDICTS),
  certificates: v.array(certificate),
  findings: v.array(finding),
  failure,
  preview: v.optional(
    v.object({
      safe: v.picklist(['yes', 'only-with-renew', 'no', 'unknown']),
      renews: texts,
      rebinds: texts,
      reason: v.optional(v.string()),
    }),
  ),
  rollout: v.optional(
    v.object({
      headline: texts,
      applied: texts,
      notApplied: texts,
      held: texts,
      issued: texts,
      outcome: v.optional(v.picklist(OUTCOMES)),
      attemptFailed: v.optional(v.boolean()),
      breakGlass: v.optional(v.string()),
      retry: v.optional(v.string()),
    }),
  ),
})

const report = v.object({
  schemaVersion: v.literal(1),
  command: v.string(),
  verdict: v.picklist(VERDICTS),
  now: time,
  roots: v.array(root),
  failure,
  notes: texts,
})

export function parseReport(name: string, text: string): Report {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), report), text)
  if (result.success) return result.output
  throw badInput(
    `${code(name)} is not a whole certgate report (at ${code(v.getDotPath(result.issues[0]) ?? 'its start')}).`,
    'Give `report` only the files that the legs wrote, and use one version of certgate in all jobs.',
  )
}
