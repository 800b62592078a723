import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { expectOutputs } from '../rollout/roots.js'
import { ISSUER, USER, deployEstate, file, only, output, remoteState, step, writeEstate } from './estates.js'

describeWithTools('apply over several roots', () => {
  test('builds a new estate, and then carries a changed certificate through it', async () => {
    const last = file('last', '"one"')
    const estate = writeEstate(
      { certs: ISSUER, app: USER, last },
      { tool: 'tofu', settings: { last: { after: ['app'] } } },
    )
    const built = await estate.run('apply')
    expectOutputs(built, { status: 0 })
    expect(built.stdout).toMatch(/\[app\] +local_file.served: create done[^]*\[last\] plan/)
    const first = estate.app.read('served.txt')

    estate.certs.edit('main.tf', '["web.example.com"]', '["web.example.com", "www.example.com"]')
    expectOutputs(await estate.run('apply'), { status: 0 })
    expect([first, await estate.certs.output('pem')].indexOf(estate.app.read('served.txt'))).toBe(1)

    estate.certs.edit('main.tf', '"www.example.com"', '"www.example.com", "api.example.com"')
    const alone = await estate.run('apply', only('certs'))
    expect(alone.found('certs', 'not-deployed')[0].message).toContain('`app` (`local_file.served`)')
  })

  test('skips what depends on a root that failed, and nothing else', async () => {
    const estate = await deployEstate({
      certs: ISSUER,
      app: USER + output('x', '1'),
      next: remoteState('app') + file('unrelated', '"one"'),
      other: file('unrelated', '"one"'),
    })
    estate.certs.write({ fail: '', 'step.tf': step('broken', '', '"x"') })
    const users = [estate.app, estate.next, estate.other]
    for (const root of users) root.edit('main.tf', '"one"', '"two"')
    const result = await estate.run('apply')
    expectOutputs(result, { status: 1 })
    expect(users.map((root) => root.read('unrelated.txt'))).toEqual(['one', 'one', 'two'])
    expect(result.of('app').failure).toMatchObject({
      reason: 'dependency-failed',
      message: expect.stringContaining('`certs`'),
    })
  })

  test.each([
    ['a cycle', { certs: { after: ['app'] } }, /`certs`, which goes after `app`, which goes after `certs`/],
    ['a root that does not exist', { app: { after: ['cert'] } }, /`cert`, which names no root.*Did you mean `certs`/],
  ])('refuses %s before it runs anything', async (_, settings, message) => {
    const estate = writeEstate({ certs: ISSUER, app: USER }, { settings })
    for (const command of ['apply', 'renew']) {
      const { status, report } = await estate.run(command)
      expect([status, `${report.failure.message} ${report.failure.remedy}`]).toEqual([
        1,
        expect.stringMatching(message),
      ])
    }
    expect(estate.certs.exists('.terraform')).toBe(false)
  })
})
