import { describe, expect, test } from '@jest/globals'
import { DANGEROUS, openPullRequest } from '../../support/pull-request-plan.js'

const config = (until: string, address = 'aws_iam_server_certificate.web') => ({
  '.github/certgate.yml': `waivers:\n  - { rule: delete-in-use, address: ${address}, reason: Maintenance, until: ${until} }\n`,
})

function outcome({
  status,
  report,
}: {
  status: number | null
  report: { roots: { findings: Record<string, string>[] }[] }
}) {
  return [status, ...(report.roots[0]?.findings ?? []).map(({ severity, rule }) => `${severity} ${rule}`)]
}

describe('a waiver', () => {
  test('on the base commit holds through its last day', async () => {
    const result = await (await openPullRequest(config('2030-01-01'))).judge(DANGEROUS)
    expect(outcome(result)).toEqual([0, 'notice delete-in-use'])
    expect(result.summary).toContain('Waived until 2030-01-01')
  })

  test('that has ended blocks again, and says so', async () => {
    const { pull, judge } = await openPullRequest(config('2029-12-31'))
    expect(outcome(await judge(DANGEROUS))).toEqual([1, 'block delete-in-use'])
    expect(pull.comments[0]?.body).toContain('Its waiver ended on 2029-12-31')
  })

  test('for another address does not hold', async () => {
    const { judge } = await openPullRequest(config('2030-06-01', 'aws_iam_server_certificate.api'))
    expect(outcome(await judge(DANGEROUS))).toEqual([1, 'block delete-in-use'])
  })

  test.each([
    ['a waiver', config('2030-06-01')],
    ['an ignored address', { '.github/certgate.yml': 'ignore: [aws_iam_server_certificate.web]' }],
    ['a lower severity', { '.github/certgate.yml': 'severities: { delete-in-use: "off" }' }],
  ])('that the pull request adds is a warning, and excuses nothing: %s', async (_, files) => {
    const { checkout, judge } = await openPullRequest()
    checkout.write(files)
    expect(outcome(await judge(DANGEROUS))).toEqual([1, 'block delete-in-use', 'warn waiver-added'])
  })

  test('does not hold where the base commit cannot be read', async () => {
    const { github, judge } = await openPullRequest(config('2030-06-01'))
    github.permissions.contents = 'none'
    const result = await judge(DANGEROUS)
    expect(outcome(result)).toEqual([1, 'block delete-in-use', 'warn policy-weakened'])
    expect(result.summary).toMatch(/waivers were ignored[^]*contents: read/)
  })
})

describe('in a merge queue', () => {
  test('`plan` gates by the waivers of the base, and posts nothing', async () => {
    const { github, checkout, pull, judge } = await openPullRequest()
    const queued = () => ({
      event: {
        name: 'merge_group',
        payload: {
          merge_group: {
            base_sha: github.sha(),
            head_sha: pull.headSha,
            head_ref: 'refs/heads/gh-readonly-queue/main/pr-1',
          },
        },
      },
    })
    checkout.write(config('2030-06-01'))
    expect(outcome(await judge(DANGEROUS, queued()))).toEqual([1, 'block delete-in-use', 'warn waiver-added'])
    github.commit('main', config('2030-06-01'))
    expect(outcome(await judge(DANGEROUS, queued()))).toEqual([0, 'notice delete-in-use'])
    expect(github.writes()).toEqual([])
  })
})
