import { failureOf, type Failure } from '../base/errors.js'
import { codeList } from '../base/text.js'
import type { Report, RootReport } from '../report/report.js'
import { applyRoot } from '../rollout/apply.js'
import { reportOf } from '../rollout/root-report.js'
import { approvalOnDefaultBranch } from './approval.js'
import { withRoots, type Roots } from './roots.js'
import type { Run } from './run.js'
import type { Session } from './session.js'

export function apply(run: Run): Promise<Report> {
  return withRoots(run, async (roots) => {
    // A cycle is refused before anything runs.
    await roots.order()
    if (roots.selected.some((session) => roots.looksUp(session))) await roots.readAll(roots.selected)
    const order = await roots.order(run.notes)
    const reports = new Map<string, RootReport>()
    // In a new estate, a root cannot be planned until the secret that it looks up exists, which no state shows yet.
    const mayWork = (session: Session): boolean => {
      const { failure, rollout } = reports.get(session.name) ?? {}
      return (
        !rollout &&
        failure !== undefined &&
        (failure.reason === 'plan-failed' ? roots.looksUp(session) : failure.reason === 'dependency-failed')
      )
    }
    for (let left = roots.selected; left.length > 0;) {
      const round = left
      await roots.inOrder(order, async (session, earlier) => {
        if (!round.includes(session)) return
        const failed = earlier.filter((name) => reports.get(name)?.failure)
        const report = failed.length > 0 ? skipped(session, failed, reports) : await applyOne(run, roots, session)
        reports.set(session.name, report)
      })
      left = round.some(({ name }) => reports.get(name)?.rollout?.applied.length) ? round.filter(mayWork) : []
    }
    const all = roots.selected.flatMap(({ name }) => reports.get(name) ?? [])
    const hasIssued = all.some(({ rollout }) => rollout?.issued.length)
    if (!hasIssued || roots.all.length === 1 || run.front.signal.aborted) return run.report(all)
    await roots.readAll()
    return run.report(roots.withLeftBehind(all))
  })
}

function applyOne(run: Run, roots: Roots, session: Session): Promise<RootReport> {
  const approval = (): ReturnType<typeof approvalOnDefaultBranch> =>
    // What does not depend on the certificate still goes out.
    approvalOnDefaultBranch(run, session.root).catch((thrown: unknown) => {
      const { message, remedy } = failureOf(thrown)
      run.notes.push(`No renewal is approved. ${message} ${remedy}`)
      return () => false
    })
  return session.finish(async () => {
    const root = await session.open()
    try {
      return await applyRoot(root, approval)
    } finally {
      if (root.history.hasApplied) roots.forget(session)
    }
  })
}

function skipped({ root }: Session, failed: readonly string[], reports: ReadonlyMap<string, RootReport>): RootReport {
  // `fail-on` may let a blocking finding pass, and then what waits for it too.
  const isBlocked = failed.every((name) => reports.get(name)?.failure?.reason === 'blocked')
  const failure: Failure = {
    reason: isBlocked ? 'blocked' : 'dependency-failed',
    message: `This root was skipped, since it goes after ${codeList(failed)}, which was not applied whole.`,
    remedy: 'Fix that root, and run `certgate apply` again.',
  }
  return reportOf(root, undefined, [], { failure })
}
