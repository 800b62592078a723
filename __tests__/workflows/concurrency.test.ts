// act has no concurrency groups, so these read the workflows.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from '@jest/globals'
import { parse } from 'yaml'
import { PROJECT_ROOT } from '../support/tools.js'

const [deploy, renew] = ['deploy', 'renew'].map((name) =>
  parse(readFileSync(join(PROJECT_ROOT, `examples/workflows/${name}.yml`), 'utf8')),
)

const { infrastructure, renewal } = deploy.jobs
const jobs = [infrastructure, renewal, renew.jobs.renewal]

/** Expands the one form of expression that a group may have. */
function groupOf(job, event: string, runId: number) {
  const byHand = "${{ github.event_name == 'workflow_dispatch' && github.run_id || '' }}"
  const group = job.concurrency.group.replace(byHand, event === 'workflow_dispatch' ? runId : '')
  expect(group).not.toContain('${{')
  return group
}

test('no job that writes state is cancelled in progress, or waits behind a whole run', () => {
  expect(jobs.map(({ concurrency }) => concurrency['cancel-in-progress'])).toEqual([false, false, false])
  expect([deploy.concurrency, renew.concurrency]).toEqual([undefined, undefined])
})

test('a renewal that waits for reviewers holds up no release, and one started by hand is never displaced', () => {
  const groups = [
    groupOf(infrastructure, 'push', 1),
    groupOf(renewal, 'push', 1),
    groupOf(renew.jobs.renewal, 'workflow_dispatch', 2),
    groupOf(renew.jobs.renewal, 'workflow_dispatch', 3),
  ]
  expect(new Set(groups).size).toBe(4)
  expect(groupOf(renew.jobs.renewal, 'schedule', 4)).toBe(groups[1])
})

test('a job that may displace another, or be run again, works on the tip', () => {
  expect(jobs.map(({ steps }) => steps[0].with.ref)).toEqual(Array(3).fill('${{ github.ref }}'))
})
