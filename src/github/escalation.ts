import { unique } from '../base/collections.js'
import { code } from '../base/text.js'
import { needsRenewal, type RootReport } from '../report/report.js'
import { bullets, remaining, statusOf } from '../report/sections.js'
import { digest, type Memory } from './marker.js'

// Keeps the marker well inside a body's limit.
const MOST_REMEMBERED = 200

/** Everything about a root that is worth a notification, by a digest that stays the same as time passes. */
function alarms({ certificates, findings, failure, rollout }: RootReport, now: number): Map<string, string> {
  const grave = certificates.filter((one) => needsRenewal(one) && one.critical && !one.issuer)
  const serious = findings.filter(({ severity, ofRenewal }) => severity !== 'notice' && !ofRenewal)
  const entries: [string, string][] = [
    ...grave.map((one): [string, string] => [
      digest(one.address, statusOf(one)),
      `${code(one.names[0] ?? one.address)} is ${statusOf(one)}: ${remaining(one, now)}.`,
    ]),
    ...(failure ? [[digest(failure.reason), failure.message] satisfies [string, string]] : []),
    ...(rollout?.attemptFailed
      ? [[digest('attempt'), 'The renewal failed. The description has the attempts.'] satisfies [string, string]]
      : []),
    ...serious.map(({ rule, address, message }): [string, string] => [digest(rule, address), message]),
  ]
  return new Map(entries.slice(0, MOST_REMEMBERED))
}

/** What has got worse since the last notification, and the memory that includes it. */
export function escalation(root: RootReport, { seen }: Memory, now: number): { seen: string[]; comment?: string } {
  const current = alarms(root, now)
  const news = [...current].filter(([key]) => !seen.includes(key)).map(([, line]) => line)
  return {
    seen: unique([...seen, ...current.keys()]).slice(-MOST_REMEMBERED),
    comment: news.length > 0 ? `**This got worse.**\n${bullets(news.slice(0, 10))}` : undefined,
  }
}
