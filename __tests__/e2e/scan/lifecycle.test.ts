import { readdirSync } from 'node:fs'
import { expect, test } from '@jest/globals'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { describeEachTool } from '../../support/with-tools.js'
import { HOST, POSTCONDITION, SERVED, WEB, age, applied, certificate, scan } from './roots.js'

describeEachTool('the life of a certificate', (tool) => {
  test('one issue is opened when it is due, and closed only once its successor is deployed', async () => {
    const root = await applied({ 'main.tf': certificate({ inside: POSTCONDITION }) + SERVED }, tool)
    const github = await FakeGitHub.start()
    async function night() {
      const state = root.read('terraform.tfstate')
      github.clearRequests()
      const result = await scan(root, { github })
      expect(root.read('terraform.tfstate')).toBe(state)
      expect(readdirSync(result.runnerTemp ?? '').filter((name) => !name.endsWith('.json'))).toEqual([])
      return result
    }

    const old = age(root, 20)
    const due = await night()
    expect(due.status).toBe(0)
    expect(due.outputs).toMatchObject({ verdict: 'warn', 'renewal-due': 'true', 'issue-number': '1' })
    expect(due.rules).toEqual(expect.arrayContaining(['certificate-due', 'condition-failed']))
    expect(due.rules).not.toContain('never-renews')
    expect(due.scanned.certificates[0]).toMatchObject({ address: WEB, status: 'due', fingerprint: old.fingerprint })
    expect(due.scanned.preview).toMatchObject({ renews: [WEB], rebinds: ['local_file.served'] })
    expect(due.annotations).toContainEqual(
      expect.objectContaining({ name: 'warning', properties: expect.objectContaining({ file: 'main.tf', line: '7' }) }),
    )
    expect(due.summary).toContain(HOST)
    const [issue] = github.issues
    expect(issue.title).toBe(`Certificate due: ${HOST}`)
    const opening = issue.body?.split('\n### ')[0]
    for (const fact of [HOST, '20 days', 'local_file.served', '`command: renew`']) expect(opening).toContain(fact)
    expect(issue.body?.split(/\s+/).length).toBeLessThanOrEqual(200)

    await night()
    expect(github.writes()).toEqual([])

    root.write({ 'broken.tf': 'resource "local_file" {' })
    const broken = await night()
    expect(broken.status).toBe(1)
    expect(broken.outputs).toMatchObject({ verdict: 'error', 'failure-reason': 'init-failed', 'renewal-due': '' })
    expect(issue).toMatchObject({ state: 'open', body: expect.stringContaining('20 days') })
    expect(issue.body).toContain('broken.tf:1')
    root.write({ 'broken.tf': null })

    await root.apply(`-target=${WEB}`)
    const renewed = await night()
    expect(renewed.findings).toContainEqual(
      expect.objectContaining({ rule: 'not-deployed', address: 'local_file.served' }),
    )
    expect(issue.state).toBe('open')
    expect(issue.body).not.toContain('broken.tf')

    await root.apply()
    const deployed = await night()
    expect(deployed.outputs).toMatchObject({ verdict: 'pass', 'renewal-due': 'false', 'issue-number': '' })
    expect(deployed.annotations).toEqual([])
    expect(github.issues.map(({ state }) => state)).toEqual(['closed'])
  }, 300_000)
})
