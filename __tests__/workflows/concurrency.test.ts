// act has no concurrency groups, so these read the workflows.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from '@jest/globals'
import { parse } from 'yaml'
import { PROJECT_ROOT } from '../support/tools.js'

const [deploy, renew] = ['deploy', 'renew'].map((name) =>
  parse(readFileSync(join(PROJECT_ROOT, `examples/workflows/${name}.yml`), 'utf8')),
)

test('every job that writes state is in one group, which is never cancelled in progress', () => {
  const jobs = [...Object.values(deploy.jobs), ...Object.values(renew.jobs)]
  expect(jobs).toMatchObject(Array(3).fill({ concurrency: { group: 'certgate-state', 'cancel-in-progress': false } }))
})

test('at most two jobs ask for that group at once, so that none is displaced while it waits', () => {
  expect([deploy.concurrency, renew.concurrency]).toEqual([
    { group: 'certgate-deploy-${{ github.ref }}', 'cancel-in-progress': false },
    { group: 'certgate-renew-${{ github.ref }}', 'cancel-in-progress': false },
  ])
  expect(deploy.jobs.renewal.needs).toBe('infrastructure')
})
