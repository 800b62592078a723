import { nextAttempt } from '../base/backoff.js'
import { failureOf } from '../base/errors.js'
import type { RootFacts } from '../estate/facts.js'
import { reversed } from '../estate/order.js'
import { issueKey } from '../github/issues.js'
import { notifyOfRenewal } from '../github/notify.js'
import type { Snapshot } from '../inventory/types.js'
import type { Report, RootReport } from '../report/report.js'
import { catchUp, handOn, leaveToTheirRoots, sourcesToFetch, tiesIn } from '../rollout/catch-up.js'
import { attempt } from '../rollout/conclude.js'
import { factsOf, withLastApplied } from '../rollout/facts.js'
import { readState, type OpenRoot } from '../rollout/open-root.js'
import { certificatesIn, chooseIn, finishIn, renewIn, type Progress } from '../rollout/renew.js'
import { reportOf } from '../rollout/root-report.js'
import { clean, type Root } from '../rollout/root.js'
import type { Finding } from '../rules/finding.js'
import { approvalIfNeeded, placeOf } from './approval.js'
import { withRoots, type Roots } from './roots.js'
import type { Run } from './run.js'
import type { Session } from './session.js'

/** A root between its plan and its report. */
interface Started {
  root: OpenRoot
  progress: Progress
}

export async function renew(run: Run): Promise<Report> {
  const roots = await withRoots(run, (all) => renewAll(run, all))
  for (const root of run.notifies && !run.settings.options['dry-run'] ? roots : []) {
    await run.optionally('The issue was not updated.', async () =>
      notifyOfRenewal(await run.board(), root, run.settings, run.now()),
    )
  }
  return run.report(roots)
}

/** Plans every root, then issues and deploys in order, then verifies backwards: an old certificate goes last of all. */
async function renewAll(run: Run, roots: Roots): Promise<RootReport[]> {
  await roots.order()
  const started = new Map<Session, Started>()
  const reports = new Map<Session, RootReport>()
  const isAlone = !roots.selected[0]?.readOthers
  const record = (session: Session, { root, progress }: Started, state: Snapshot): RootFacts | undefined => {
    const facts = isAlone ? undefined : factsOf(root, { ...state, journal: root.history.journal }, progress.fresh)
    if (facts) roots.record(session, facts)
    return facts
  }
  const finish = async (session: Session): Promise<void> => {
    const progress = started.get(session)?.progress
    started.delete(session)
    if (progress) reports.set(session, await session.finish(async () => finishIn(await session.open(), progress)))
  }
  const work = async (session: Session, one: Started): Promise<void> => {
    const { root } = one
    const tiesElsewhere = (address: string): Finding[] =>
      [...started].flatMap(([other, its]) => {
        const source = { root: session.name, address: clean(root, address) }
        const isUser = other !== session && roots.estate().lookedUpBy(other.name).includes(session.name)
        return isUser ? tiesIn(its.root, its.progress, source, roots.estate()) : []
      })
    await attempt(root, certificatesIn(one.progress.choice), async () => {
      await session.open()
      leaveToTheirRoots(root, roots.estate())
      if (sourcesToFetch(root, roots.estate()).length > 0) {
        const isStale = [...started.values()].some((other) => other.root.history.hasApplied)
        one.progress = await catchUp(root, one.progress, roots.estate(), isStale)
      }
      one.progress = await renewIn(root, one.progress, tiesElsewhere)
      one.progress = await handOn(root, one.progress, roots.estate())
      if (!isAlone) record(session, one, await readState(root, one.progress.first))
    })
  }

  const needingOthers = new Set<Session>()
  await Promise.all(
    roots.selected.map(async (session) => {
      const isQuiet = await session.visit(async () => {
        try {
          const isApproved = await approvalIfNeeded(run, session.root)
          const root = await session.open()
          const one = { root, progress: await chooseIn(root, { isApproved, waitUntil: await backoff(run, root) }) }
          started.set(session, one)
          const planned = record(session, one, one.progress.first)
          const facts = planned && (await withLastApplied(root, planned, one.progress.first))
          if (facts) roots.record(session, facts)
          const uses = facts?.uses ?? []
          const { choice } = one.progress
          const hasWork = certificatesIn(choice).length + choice.unrenewable.length > 0
          if (hasWork || uses.some(({ behind }) => behind)) needingOthers.add(session)
          if (hasWork || uses.some(({ lookedUp }) => lookedUp)) return false
          await work(session, one)
          return true
        } catch (thrown) {
          reports.set(session, reportOf(session.root, undefined, [], { failure: failureOf(thrown) }))
          return false
        }
      })
      // It has no part in any renewal, so its plans need not be kept.
      if (isQuiet) await finish(session)
    }),
  )
  if (needingOthers.size > 0 && !isAlone) await roots.readAll()
  const order = await roots.order()
  await roots.inOrder(order, async (session) => {
    const one = started.get(session)
    if (one) await session.visit(() => work(session, one))
  })
  await roots.inOrder(reversed(order), finish)
  return roots.withLeftBehind(roots.selected.flatMap((session) => reports.get(session) ?? [])).map(unverifiedIfBehind)
}

/** "Nothing is due" and "renewed" are claims about every root that uses the certificate. */
function unverifiedIfBehind(report: RootReport): RootReport {
  const { rollout, findings } = report
  const isBehind = findings.some(({ rule, severity }) => rule === 'not-deployed' && severity !== 'notice')
  if (!isBehind || rollout?.outcome !== 'nothing-due') return report
  const headline = ['Nothing is due, but a root does not have the newest certificate yet.']
  return { ...report, rollout: { ...rollout, headline, outcome: 'unverified' } }
}

/** Only a schedule waits: any other run was started by somebody. */
async function backoff(run: Run, root: Root): Promise<number | undefined> {
  let until: number | undefined
  if (!run.notifies || run.front.event.name !== 'schedule' || run.settings.options.certificates.length > 0) return until
  await run.optionally('Earlier attempts could not be read.', async () => {
    const issue = await (await run.board()).find(issueKey(placeOf(root)))
    until = nextAttempt(issue?.memory.attempts ?? [], run.now())
  })
  return until
}
