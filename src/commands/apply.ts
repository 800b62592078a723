import { failureOf, type Failure } from '../base/errors.js'
import type { Report, RootReport } from '../report/report.js'
import { Progress } from '../rollout/progress.js'
import { leftOutFindings, prepareRelease, stateFindings } from '../rollout/release.js'
import type { Session } from '../rollout/session.js'
import { Shipment } from '../rollout/shipment.js'
import { STATE_RULES } from '../rules/registry.js'
import type { Handshake } from '../rules/rule.js'
import { originals } from '../rules/shared/selection.js'
import type { Run } from './run.js'

export async function apply(run: Run): Promise<Report> {
  return run.report(await run.eachRoot(async (_, open) => applyRoot(await open())))
}

async function applyRoot(session: Session): Promise<RootReport> {
  const { assessor } = session
  const first = await prepareRelease(session)
  const { full } = first
  if (full.plan.errored && !first.leftOut) {
    return assessor.report(full, stateFindings(assessor, first), { failure: failureOf(session.planFailure(full)) })
  }
  const progress = new Progress(session)
  const shipment = new Shipment(session, progress, first)
  let handshakes: Handshake[] = []
  let failure: Failure | undefined
  try {
    shipment.gate()
    await shipment.issueFirst()
    await shipment.apply()
    handshakes = await shipment.verify()
    shipment.refuseIfPartial()
  } catch (thrown) {
    failure = failureOf(thrown)
    const leaves = originals(full).filter(({ certificate }) => !certificate?.isCa)
    await progress.explain(leaves, full)
  }
  const { release } = shipment
  const { latest, findings, rollout } = progress
  const state = latest ? assessor.judge(STATE_RULES, latest, handshakes) : stateFindings(assessor, release)
  return assessor.report(latest ?? release.full, [...findings, ...leftOutFindings(assessor, release), ...state], {
    failure,
    rollout,
  })
}
