import { nextAttempt } from '../base/backoff.js'
import { badInput } from '../base/errors.js'
import { readRequest, requestPath, type Requested } from '../config/request.js'
import { issueKey } from '../github/issues.js'
import { notifyOfRenewal } from '../github/notify.js'
import type { Report } from '../report/report.js'
import type { Assessor } from '../rollout/assessor.js'
import { renewRoot } from '../rollout/renew-root.js'
import type { Run } from './run.js'

export async function renew(run: Run): Promise<Report> {
  const roots = await run.eachRoot(async (assessor, open) => {
    const requested = await approvals(run, assessor)
    return renewRoot(await open(), { requested, waitUntil: await backoff(run, assessor) })
  })
  for (const root of run.notifies && !run.settings.options['dry-run'] ? roots : []) {
    await run.optionally('The issue was not updated.', async () =>
      notifyOfRenewal(await run.board(), root, run.settings, run.now()),
    )
  }
  return run.report(roots)
}

/** From the default branch, whatever is checked out. Undefined where no approval is needed. */
async function approvals(run: Run, { root, workspace }: Assessor): Promise<Requested[] | undefined> {
  if (run.settings.approval === 'none') return undefined
  if (!run.front.online) {
    throw badInput(
      '`approval: pull-request` reads the default branch on GitHub.',
      'Add `--github`, or `--approval none` to renew without a request.',
    )
  }
  const place = { path: root.path, workspace }
  return readRequest(place, await (await run.github()).readFromDefaultBranch(requestPath(place)), run.notes)
}

/** Only a schedule waits: any other run was started by somebody. */
async function backoff(run: Run, { root, workspace }: Assessor): Promise<number | undefined> {
  let until: number | undefined
  if (!run.notifies || run.front.event.name !== 'schedule' || run.settings.options.certificates.length > 0) return until
  await run.optionally('Earlier attempts could not be read.', async () => {
    const issue = await (await run.board()).find(issueKey({ path: root.path, workspace }))
    until = nextAttempt(issue?.memory.attempts ?? [], run.now())
  })
  return until
}
