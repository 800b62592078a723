import { beforeAll, expect, test } from '@jest/globals'
import { CERTIFICATE, deployDueRoot } from '../../support/due-root.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { runAction, type ActionOptions } from '../../support/run.js'
import { startVault, type Vault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'
import { REQUEST, requestFile } from './scene.js'

describeWithTools('renew with `approval: pull-request`', () => {
  let vault: Vault
  let deployed: Awaited<ReturnType<typeof deployDueRoot>>
  beforeAll(async () => {
    vault = await startVault()
    deployed = await deployDueRoot(vault)
  })

  async function renew(github: FakeGitHub, event?: ActionOptions['event']) {
    const before = await vault.issuedCount()
    const inputs = { command: 'renew', approval: 'pull-request' }
    const { status, outputs } = await runAction({ cwd: deployed.root.dir, env: vault.env, github, inputs, event })
    return { status, outcome: outputs['renewal-outcome'], issued: (await vault.issuedCount()) - before }
  }

  const NOTHING = { status: 0, outcome: 'awaiting-approval', issued: 0 }
  const request = (workspace?: string) => requestFile(CERTIFICATE, deployed.served(), workspace)

  test('renews nothing for a request on another branch, though that branch is running', async () => {
    const github = await FakeGitHub.start()
    github.addPull({ head: 'mine' })
    github.git('tag', 'main', github.commit('mine', { [REQUEST]: request() }))
    deployed.repository.write({ [REQUEST]: request() })
    expect(await renew(github, { name: 'push', payload: { ref: 'refs/heads/mine' } })).toEqual(NOTHING)
    deployed.repository.write({ [REQUEST]: null })
  })

  test("renews nothing for another workspace's request, in its own place or copied to this one's", async () => {
    const github = await FakeGitHub.start()
    github.commit('main', {
      [REQUEST.replace('default', 'staging')]: request('staging'),
      [REQUEST]: request('staging'),
    })
    expect(await renew(github)).toEqual(NOTHING)
  })

  test('renews nothing when it may not read the requests', async () => {
    const github = await FakeGitHub.start({ permissions: { contents: 'none' } })
    github.commit('main', { [REQUEST]: request() })
    expect(await renew(github)).toEqual({ status: 1, outcome: 'failed', issued: 0 })
  })

  test('renews once for a merged request, which is spent when the next certificate falls due', async () => {
    const github = await FakeGitHub.start()
    github.commit('main', { [REQUEST]: request() })
    const old = deployed.served()
    expect(await renew(github)).toEqual({ status: 0, outcome: 'renewed', issued: 1 })
    expect(deployed.served()).not.toBe(old)

    await deployed.deployDueCertificate()
    expect(await renew(github)).toEqual(NOTHING)
  })
})
