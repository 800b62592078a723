import { beforeAll, beforeEach, expect, test } from '@jest/globals'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { handshake, keepShakingHands, startTlsServer } from '../../support/tls.js'
import { startVault } from '../../support/vault.js'
import { describeEachTool, testOnlyOn } from '../../support/with-tools.js'
import {
  TLS_KEY,
  tlsCertificate,
  certgate,
  deployDue,
  expectOutputs,
  fingerprintOf,
  servedFile,
  stateOf,
  vaultCertificate,
} from './roots.js'

const CERTIFICATE = 'vault_pki_secret_backend_cert.web'
const ROOT = `
${vaultCertificate('web')}
${servedFile('web', CERTIFICATE)}
resource "local_file" "release" {
  filename = "release.txt"
  content  = "v1 behind \${local_sensitive_file.web.id}"
}
resource "local_file" "unrelated" {
  filename = "unrelated.txt"
  content  = "one"
}
output "serial" {
  value = ${CERTIFICATE}.serial_number
}
`

describeEachTool('an issuer that fails', (tool) => {
  let vault
  beforeAll(async () => (vault = await startVault()))
  beforeEach(() => vault.reset())

  test('defers the renewal, ships the release, and renews alone once the issuer is back', async () => {
    const root = await deployDue(tool, ROOT, vault)
    const github = await FakeGitHub.start()
    const server = await startTlsServer(root.path('web.pem'), { patienceMs: 8000 })
    root.write({
      '.github/certgate.yml': `endpoints: [{ host: 127.0.0.1, port: ${server.port}, server-name: web.example.com }]`,
    })
    const old = root.read('web.pem')
    const client = keepShakingHands(server, 100)
    await vault.deleteRole()

    const deferred = await certgate(root, 'renew', { github })
    expectOutputs(deferred, {
      status: 0,
      verdict: 'warn',
      'renewal-outcome': 'deferred',
      'failure-reason': 'issuance-failed',
    })
    expect(deferred.root.rollout.headline[0]).toBe(
      'The old certificate for `web.example.com` (9 days left) is still served.',
    )
    expect(deferred.summary).toMatch(/Applied: nothing[^]*Not applied: .*local_sensitive_file\.web[^]*certgate renew/)
    expect(root.read('web.pem')).toBe(old)
    expect(stateOf(root, 'vault_pki_secret_backend_cert', 'web')).toEqual([
      expect.not.objectContaining({ create_before_destroy: true }),
    ])
    expect(github.issues[0].body).toContain('1 failed attempt')

    root.edit('main.tf', 'v1 behind', 'v2 behind')
    const release = await certgate(root, 'apply')
    expectOutputs(release, { status: 0, verdict: 'warn', 'renewal-due': 'true' })
    expect(release.root.rollout).toMatchObject({ held: [CERTIFICATE], applied: ['local_file.release'], notApplied: [] })
    expect(root.read('release.txt')).toMatch(/^v2 behind/)
    expect(root.read('web.pem')).toBe(old)

    const scan = await certgate(root, 'scan', { github })
    expect(scan.rules).toContain('certificate-due')
    expect(scan.rules).not.toContain('never-renews')
    expect(github.issues).toMatchObject([{ state: 'open', body: expect.stringContaining('1 failed attempt') }])

    await vault.restoreRole({ ttl: '2160h' })
    root.edit('main.tf', '"one"', '"two"')
    const issued = await vault.issuedCount()
    const renewed = await certgate(root, 'renew', { github })
    expectOutputs(renewed, { status: 0, verdict: 'pass', 'renewal-outcome': 'renewed', 'renewal-due': 'false' })
    expect(await vault.issuedCount()).toBe(issued + 1)
    expect(root.read('unrelated.txt')).toBe('one')
    expect(github.issues).toMatchObject([{ state: 'closed' }])

    expectOutputs(await certgate(root, 'apply'), { status: 0, verdict: 'pass' })
    expect(root.read('unrelated.txt')).toBe('two')
    expect(await root.pendingChanges()).toEqual({})
    expect(await client.stop()).toMatchObject({
      failures: 0,
      fingerprints: [fingerprintOf(old), fingerprintOf(root.read('web.pem'))],
    })
  })

  testOnlyOn('terraform', tool)('costs the same root its binding under a plain apply', async () => {
    const root = await deployDue(tool, ROOT, vault)
    const server = await startTlsServer(root.path('web.pem'), { patienceMs: 200 })
    await vault.deleteRole()
    expect((await root.run('apply', '-auto-approve')).status).toBe(1)
    expect(root.exists('web.pem')).toBe(false)
    await expect(handshake(server)).rejects.toThrow()
  })

  test('when sealed, lets all of the release out without a refresh', async () => {
    const root = await deployDue(tool, ROOT, vault)
    await vault.seal()
    root.edit('main.tf', '"one"', '"two"')
    root.edit('main.tf', 'v1 behind', 'v2 behind')

    const served = root.read('web.pem')
    for (const command of ['plan', 'apply']) {
      const result = await certgate(root, command)
      expectOutputs(result, { status: 0, verdict: 'warn' })
      expect(result.rules).toContain('not-refreshed')
    }
    expect([root.read('unrelated.txt'), root.read('release.txt').slice(0, 2), root.read('web.pem')]).toEqual([
      'two',
      'v2',
      served,
    ])

    expectOutputs(await certgate(root, 'renew'), { status: 0, 'renewal-outcome': 'deferred' })
  })

  testOnlyOn('tofu', tool)(
    'when sealed, does not keep a certificate of another issuer from being renewed',
    async () => {
      const root = await deployDue(
        tool,
        ROOT + TLS_KEY + tlsCertificate('api') + servedFile('api', 'tls_self_signed_cert.api'),
        vault,
      )
      const old = root.read('api.pem')
      await vault.seal()
      const result = await certgate(root, 'renew')
      expectOutputs(result, { status: 0, 'renewal-outcome': 'deferred' })
      expect(result.root.rollout.issued).toEqual(['tls_self_signed_cert.api'])
      expect(root.read('api.pem')).not.toBe(old)
    },
  )

  testOnlyOn('terraform', tool)(
    'when sealed and hold is false, lets independent changes out and lists the rest',
    async () => {
      const root = await deployDue(tool, ROOT, vault)
      await vault.seal()
      root.edit('main.tf', '"one"', '"two"')
      root.edit('main.tf', 'v1 behind', 'v2 behind')
      const result = await certgate(root, 'apply', { inputs: { hold: false } })
      expectOutputs(result, { status: 1, verdict: 'block', 'failure-reason': 'partial-release' })
      expect([root.read('unrelated.txt'), root.read('release.txt').slice(0, 2)]).toEqual(['two', 'v1'])
      expect(result.root.failure.message).toContain('local_file.release')
    },
  )
})
