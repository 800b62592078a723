import { join } from 'node:path'
import { badInput, failureOf } from '../base/errors.js'
import { LIMITS } from '../base/limits.js'
import { readIfPresent, readText } from '../config/files.js'
import { readRequest, readRequestOrNothing, requestPath, type Requested } from '../config/request.js'
import { parsePlan } from '../plan/parse.js'
import type { Report, RootReport } from '../report/report.js'
import type { Assessor } from '../rollout/assessor.js'
import { batchesOf } from '../rollout/batches.js'
import { choose } from '../rollout/choice.js'
import { isRemovedByIssuingFirst } from '../rollout/issuance.js'
import { previewRenewal } from '../rollout/preview.js'
import { leftOutFindings, prepareRelease, stateFindings } from '../rollout/release.js'
import { planRenewal } from '../rollout/renewal-plan.js'
import type { Planned, Session } from '../rollout/session.js'
import type { Finding } from '../rules/finding.js'
import { CHANGE_RULES, STATE_RULES } from '../rules/registry.js'
import { addedWaivers, trustedConfig } from './base-policy.js'
import { publishComment } from './publish.js'
import type { Run } from './run.js'

export async function plan(run: Run): Promise<Report> {
  const file = run.settings.options['plan-json']
  const trusted = await trustedConfig(run)
  const roots = await run.eachRoot(async (assessor, open) => {
    const waivers = trusted ? addedWaivers(run.settings.config, trusted, assessor.root.path) : []
    return file ? judgeFile(assessor, file, waivers) : judgeLive(run, await open(), waivers)
  }, trusted ?? {})
  return publishComment(run, run.report(roots))
}

function judgeFile(assessor: Assessor, file: string, more: readonly Finding[]): RootReport {
  const given = parsePlan(readText(file, LIMITS.planBytes))
  if (given.kind !== 'plan' && !given.errored) {
    throw badInput(
      `This is ${given.kind === 'state' ? 'a state' : 'a refresh-only plan'}, which shows no changes, so \`plan\` cannot judge it.`,
      'Give a normal plan, or use `scan`.',
    )
  }
  const snapshot = assessor.snapshot(given)
  // An errored plan stops halfway, so what it seems to leave unchanged means nothing.
  return assessor.report(snapshot, [
    ...assessor.judge([...STATE_RULES, ...(given.errored ? [] : CHANGE_RULES)], snapshot),
    ...more,
  ])
}

async function judgeLive(run: Run, session: Session, more: readonly Finding[]): Promise<RootReport> {
  const { assessor } = session
  const release = await prepareRelease(session)
  const { full, planned, held, leftOut } = release
  const findings = [...stateFindings(assessor, release), ...leftOutFindings(assessor, release), ...more]
  // An issuer that cannot plan is only a warning while none of the change itself goes unjudged with it.
  if (full.plan.errored && (!leftOut || leftOut.own.length > 0)) {
    return assessor.report(full, findings, { failure: failureOf(session.planFailure(full)) })
  }
  const risks = (planned ? assessor.judge(CHANGE_RULES, planned) : []).map((finding): Finding =>
    planned && finding.severity === 'block' && isRemovedByIssuingFirst(finding, planned)
      ? { ...finding, severity: 'warn' }
      : finding,
  )
  const asked = full.plan.errored ? [] : await requestedRenewal(run, session, full)
  const waiting = [...held, ...(leftOut?.causes.flatMap(({ cert }) => cert ?? []) ?? [])]
  const renewal = previewRenewal(assessor, full, waiting)
  const judged = [...risks, ...asked]
  const later = renewal.findings.filter(
    (one) => !judged.some(({ rule, address }) => rule === one.rule && address === one.address),
  )
  return assessor.report(full, [...findings, ...judged, ...later], { preview: renewal.preview })
}

/** The findings of a renewal that this change asks for, as `renew` would meet them. */
async function requestedRenewal(run: Run, session: Session, full: Planned): Promise<Finding[]> {
  const { toIssue } = choose(session.assessor, full, await newlyRequested(run, session.assessor))
  const findings: Finding[] = []
  for (const batch of batchesOf(toIssue, [])) findings.push(...(await planRenewal(session, full, batch)).findings)
  // By the time that `renew` runs, `apply` has shipped what ties it.
  return findings.map((finding) =>
    finding.rule === 'renewal-tied' && finding.severity === 'block' ? { ...finding, severity: 'warn' } : finding,
  )
}

/** A request that was merged earlier is not this pull request's to answer for. */
async function newlyRequested(run: Run, { root, workspace, settings }: Assessor): Promise<Requested[]> {
  const place = { path: root.path, workspace }
  const path = requestPath(place)
  const proposed = readIfPresent(join(settings.repository, path), LIMITS.configBytes)
  const { baseSha } = run.front.event
  const onBase =
    proposed && baseSha && run.front.online ? await (await run.github()).readFile(path, baseSha) : undefined
  if (onBase?.replaceAll('\r\n', '\n') === proposed?.replaceAll('\r\n', '\n')) return []
  // A broken file on the base must not block the pull request that mends it.
  const merged = new Set(readRequestOrNothing(place, onBase).map((one) => JSON.stringify(one)))
  return readRequest(place, proposed, run.notes).filter((one) => !merged.has(JSON.stringify(one)))
}
