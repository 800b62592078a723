import { describe, expect, test } from '@jest/globals'
import { ACTIONS_BOT } from '../../support/github/fake-github.js'
import { resource } from '../../support/plan-builder.js'
import { DANGEROUS, SAFE, openPullRequest } from '../../support/pull-request-plan.js'
import { rendered } from '../../support/rendered.js'
import { leaf } from '../../support/resources.js'

describe('the comment of `plan`', () => {
  test('is one, behind 150 others and a copy of its marker, and turns to resolved', async () => {
    const { github, pull, judge } = await openPullRequest()
    const ours = () => pull.comments.filter(({ author }) => author === ACTIONS_BOT).map(({ body }) => body)
    for (let at = 0; at < 150; at++) github.addComment(pull.number, `Comment ${at}`)

    expect(await judge(DANGEROUS)).toMatchObject({ status: 1, outputs: { verdict: 'block' } })
    const [posted = ''] = ours()
    for (const part of [
      'delete-in-use',
      'www.example.com',
      '60 days left',
      'aws_lb_listener.https',
      '1. destroy',
      'name_prefix = ',
    ]) {
      expect(posted).toContain(part)
    }

    const copy = github.addComment(pull.number, posted, 'stranger')
    pull.comments.unshift(...pull.comments.splice(-1))
    github.clearRequests()
    expect((await judge(DANGEROUS)).status).toBe(1)
    expect(github.writes()).toEqual([])

    expect((await judge(SAFE)).status).toBe(0)
    expect(ours()).toEqual([expect.stringContaining('resolved')])
    expect(ours()[0]).not.toContain('delete-in-use')
    expect(copy.body).toBe(posted)
  })

  test('is not made where there is nothing to say', async () => {
    const { github, judge } = await openPullRequest()
    expect((await judge(SAFE)).outputs.verdict).toBe('pass')
    expect(github.writes()).toEqual([])
  })

  test('belongs to one step', async () => {
    const { pull, judge } = await openPullRequest()
    await judge(DANGEROUS)
    await judge(SAFE, { env: { GITHUB_JOB: 'another' } })
    expect(pull.comments.map(({ body }) => body)).toEqual([expect.stringContaining('delete-in-use')])
  })

  test('is left out with a read-only token, which keeps the verdict and says why', async () => {
    const { github, pull, judge } = await openPullRequest()
    Object.assign(github.permissions, { issues: 'read', 'pull-requests': 'read', contents: 'read' })
    const { status, outputs, summary } = await judge(DANGEROUS)
    expect([status, outputs.verdict, pull.comments]).toEqual([1, 'block', []])
    expect(summary).toMatch(/There is no comment.*pull-requests: write/)
    expect(summary).toContain('delete-in-use')
    expect((await judge(SAFE)).status).toBe(0)
  })

  test('shows Markdown, HTML, mentions and workflow commands in a name as text', async () => {
    const { pull, judge } = await openPullRequest()
    const name = '`<img src=x> [a](https://example.com) @octocat |\n::error::forged'
    const { annotations, summary } = await judge([
      resource(`device_certificate.web[${JSON.stringify(name)}]`, { pem: leaf(20, [name]).pem }),
    ])
    for (const { html, elements, outsideCode } of [pull.comments[0]?.body ?? '', summary].map(rendered)) {
      expect(html).toContain('&lt;img src=x&gt;')
      expect(elements.has('img') || elements.has('a')).toBe(false)
      expect(outsideCode).not.toContain('@octocat')
    }
    expect(annotations.map(({ name: level }) => level)).toEqual(['warning'])
  })
})
