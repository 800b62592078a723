import { failureOf } from '../base/errors.js'
import type { Report } from '../report/report.js'
import { applyRoot } from '../rollout/apply.js'
import { approvalOnDefaultBranch } from './approval.js'
import type { Run } from './run.js'

export async function apply(run: Run): Promise<Report> {
  const roots = await run.eachRoot(async (root, open) =>
    applyRoot(await open(), () =>
      // What does not depend on the certificate still goes out.
      approvalOnDefaultBranch(run, root).catch((thrown: unknown) => {
        const { message, remedy } = failureOf(thrown)
        run.notes.push(`No renewal is approved. ${message} ${remedy}`)
        return () => false
      }),
    ),
  )
  return run.report(roots)
}
