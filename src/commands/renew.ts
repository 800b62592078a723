import { nextAttempt } from '../base/backoff.js'
import { issueKey } from '../github/issues.js'
import { notifyOfRenewal } from '../github/notify.js'
import type { Report } from '../report/report.js'
import { renewRoot } from '../rollout/renew.js'
import type { Root } from '../rollout/root.js'
import { approvalOnDefaultBranch, placeOf } from './approval.js'
import type { Run } from './run.js'

export async function renew(run: Run): Promise<Report> {
  const roots = await run.eachRoot(async (root, open) => {
    const isApproved = await approvalOnDefaultBranch(run, root)
    return renewRoot(await open(), { isApproved, waitUntil: await backoff(run, root) })
  })
  for (const root of run.notifies && !run.settings.options['dry-run'] ? roots : []) {
    await run.optionally('The issue was not updated.', async () =>
      notifyOfRenewal(await run.board(), root, run.settings, run.now()),
    )
  }
  return run.report(roots)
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
