import { failureOf } from '../base/errors.js'
import { LIMITS } from '../base/limits.js'
import { readText } from '../config/files.js'
import { issueKey } from '../github/issues.js'
import { isDue, isIssuing } from '../inventory/changes.js'
import type { Snapshot } from '../inventory/types.js'
import { parsePlan } from '../plan/parse.js'
import type { Plan } from '../plan/types.js'
import type { Preview, Report, RootReport } from '../report/report.js'
import type { Assessor } from '../rollout/assessor.js'
import { isDueOnlyByPinnedClock, previewOptions, previewRenewal } from '../rollout/preview.js'
import { probe } from '../rollout/probe.js'
import type { Session } from '../rollout/session.js'
import { isInDoubt } from '../rules/shared/doubt.js'
import type { Finding } from '../rules/finding.js'
import { STATE_RULES } from '../rules/registry.js'
import { neverRenews } from '../rules/state/never-renews.js'
import { rotationIncomplete } from '../rules/state/rotation-incomplete.js'
import { cancelled } from '../terraform/process.js'
import { publishScan } from './publish.js'
import type { Run } from './run.js'

const NEEDS_A_PLAN = ['certificate-due', 'certificate-expired', 'not-deployed', 'rotation-incomplete']

export async function scan(run: Run): Promise<Report> {
  const file = run.settings.options['plan-json']
  if (!file)
    return publishScan(
      run,
      await run.eachRoot(async (assessor, open) => scanLive(await open(), await hasOpenIssue(run, assessor))),
    )
  const given: { plan?: Plan } = {}
  const roots = await run.eachRoot((assessor) => {
    given.plan = parsePlan(readText(file, LIMITS.planBytes))
    return scanGiven(assessor, given.plan, run.front.signal)
  })
  // This is also what `show -json` prints in the wrong folder or workspace, so it proves nothing.
  if (given.plan?.kind === 'state' && given.plan.resources.length === 0) {
    run.notes.push('The state is empty, so no issue is closed. Check the folder and workspace that it came from.')
    return run.report(roots)
  }
  return publishScan(run, roots)
}

/** A failure to ask is reported when the issue is kept, which asks the same. */
async function hasOpenIssue(run: Run, { root, workspace }: Assessor): Promise<boolean> {
  if (!run.notifies) return false
  const found = run.board().then((board) => board.find(issueKey({ path: root.path, workspace })))
  return (await found.catch(() => undefined)) !== undefined
}

async function scanGiven(assessor: Assessor, plan: Plan, signal: AbortSignal): Promise<RootReport> {
  const snapshot = assessor.snapshot(plan)
  const findings = assessor.judge(STATE_RULES, snapshot, await probe(assessor, snapshot, { signal }))
  const renewal = renewalIn(assessor, snapshot)
  return assessor.report(snapshot, [...findings, ...renewal.findings], { preview: renewal.preview })
}

/** Closing an issue takes proof, and only a normal plan shows that no instance of a binding is missing. */
async function scanLive(session: Session, needsProof: boolean): Promise<RootReport> {
  const { assessor, signal } = session
  const refreshed = await session.plan('refresh only', { refreshOnly: true })
  const handshakes = await probe(assessor, refreshed, { signal })
  if (signal.aborted) throw cancelled()
  const first = assessor.judge(STATE_RULES, refreshed, handshakes)
  if (refreshed.plan.errored) {
    return assessor.report(refreshed, first, { failure: failureOf(session.planFailure(refreshed)) })
  }
  const alarmed = first.some(({ rule, severity }) => NEEDS_A_PLAN.includes(rule) && severity !== 'notice')
  if (!alarmed && !needsProof && !assessor.settings.rehearse && !isInDoubt(refreshed))
    return assessor.report(refreshed, first)

  const options = previewOptions(assessor, refreshed)
  const overridden = Boolean(options.overrides?.length)
  const planned = await session.plan('what a renewal would do', options, overridden ? refreshed : undefined)
  if (planned.plan.errored) {
    const failure = failureOf(session.planFailure(planned))
    const preview: Preview = { safe: 'unknown', renews: [], rebinds: [], reason: failure.message }
    // A doubt that cannot be settled is not an all-clear. A certificate that is due is news enough.
    return assessor.report(refreshed, first, alarmed ? { preview } : { failure })
  }
  // The normal plan has the true windows, which a hold hides from a refresh.
  const snapshot = overridden ? refreshed : assessor.snapshot(refreshed.plan, planned)
  const findings = assessor.judge(STATE_RULES, snapshot, handshakes)
  const { findings: risks, preview } = renewalIn(assessor, planned)
  return assessor.report(snapshot, [...findings, ...seenOnlyIn(planned, assessor, findings), ...risks], { preview })
}

/** What takes a normal plan to see. */
function seenOnlyIn(planned: Snapshot, assessor: Assessor, known: readonly Finding[]): Finding[] {
  return assessor
    .judge([neverRenews, rotationIncomplete], planned)
    .filter((one) => !known.some(({ rule, address }) => rule === one.rule && address === one.address))
    .filter(({ rule, address }) => {
      const cert = planned.byAddress.get(address)
      return !(rule === 'never-renews' && cert && isDueOnlyByPinnedClock(assessor, cert))
    })
}

function renewalIn(assessor: Assessor, planned: Snapshot): { findings: Finding[]; preview?: Preview } {
  if (planned.plan.kind !== 'plan' || planned.plan.errored) return { findings: [] }
  const renewing = planned.certs.filter(
    (cert) =>
      (isIssuing(cert) && (isDue(cert) || (assessor.settings.rehearse && cert.resource.before))) ||
      cert.consumers.some(({ stale }) => stale),
  )
  return previewRenewal(assessor, planned, renewing)
}
