import { expect, test } from '@jest/globals'
import { rmSync } from 'node:fs'
import { describeWithTools } from '../../support/with-tools.js'
import { expectOutputs, makeDue } from '../rollout/roots.js'
import { ISSUER, PEM, deployEstate, only, remoteState, step } from './estates.js'

const TRIGGER = `triggers_replace = sha1("site: \${${PEM}}")`
const neverFails = (name) => step(name, TRIGGER, PEM).replace('test ! -e fail && ', '')
const behind = (result) => result.found('app', 'not-deployed').map(({ address }) => address)

describeWithTools("a failed apply that gave another root's certificate to only some of its users", () => {
  test('leaves nothing owed to a user that the release added', async () => {
    const app = remoteState('certs') + step('old', `triggers_replace = ${PEM}`, PEM)
    const estate = await deployEstate({ certs: ISSUER, app })
    makeDue(estate.certs)
    estate.app.write({ fail: '', 'added.tf': neverFails('added') })
    expectOutputs(await estate.run('renew'), { status: 1 })
    const failed = await estate.run('apply')
    expectOutputs(failed, { status: 1 })
    expect(failed.of('app').rollout.headline[0]).toMatch(/^It is not known which certificate .* is tainted/)
    expect(behind(await estate.run('scan'))).toEqual(['terraform_data.old'])

    rmSync(estate.app.path('fail'))
    expectOutputs(await estate.run('renew'), { status: 0, 'renewal-outcome': 'renewed' })
    const pem = await estate.certs.output('pem')
    expect([estate.app.read('old.txt'), estate.app.read('added.txt')]).toEqual([pem, pem])
  })

  test('owes only the step that failed, though it looks nothing up itself', async () => {
    const reload = step('reload', 'triggers_replace = terraform_data.copy.id', 'terraform_data.copy.id')
    const estate = await deployEstate({ certs: ISSUER, app: remoteState('certs') + neverFails('copy') + reload })
    const reloaded = estate.app.read('reload.txt')
    makeDue(estate.certs)
    await estate.run('renew', only('certs'))
    estate.app.write({ fail: '' })
    expectOutputs(await estate.run('apply'), { status: 1 })
    const scan = await estate.run('scan')
    expect([behind(scan), scan.found('certs', 'not-deployed').length]).toEqual([['terraform_data.reload'], 1])

    rmSync(estate.app.path('fail'))
    expectOutputs(await estate.run('renew'), { status: 0, 'renewal-outcome': 'renewed' })
    expect(estate.app.read('copy.txt')).toBe(await estate.certs.output('pem'))
    expect(estate.app.read('reload.txt')).not.toBe(reloaded)
  })
})
