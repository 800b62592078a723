import { expect, test } from '@jest/globals'
import { scratchDir } from '../../support/cleanup.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { runCli } from '../../support/run.js'
import { startVault } from '../../support/vault.js'
import { startWebhook } from '../../support/webhook.js'
import { describeWithTools } from '../../support/with-tools.js'
import { certgate, deploy, deployDue, fingerprintOf, servedFile, vaultCertificate } from '../rollout/roots.js'

describeWithTools('the webhook', () => {
  test('hears once of a renewal that keeps failing, and then that it finished', async () => {
    const [vault, hook, github] = await Promise.all([startVault(), startWebhook(), FakeGitHub.start()])
    const main = vaultCertificate('web') + servedFile('web', 'vault_pki_secret_backend_cert.web')
    const root = await deployDue('terraform', main, vault)
    const renew = () =>
      certgate(root, 'renew', { github, event: { name: 'push' }, inputs: { 'webhook-url': hook.url } })
    await vault.deleteRole()
    await renew()
    await renew()
    expect(hook.messages).toMatchObject([{ text: expect.stringContaining('The renewal failed for web.example.com.') }])
    expect(hook.events()).toEqual(['renewal-failed'])

    await vault.restoreRole({ ttl: '2160h' })
    await renew()
    const certificates = [{ fingerprint: fingerprintOf(root.read('web.pem')) }]
    expect(hook.messages).toMatchObject([{ events: [{ event: 'renewed', certificates }] }])
  })

  test("is not in Terraform's environment, and a wrong one does not fail a release", async () => {
    const root = await deploy('terraform', 'resource "terraform_data" "old" {}')
    root.write({
      'new.tf':
        'resource "terraform_data" "new" {\n  provisioner "local-exec" {\n    command = "env > env.txt"\n  }\n}',
    })
    const env = { CERTGATE_WEBHOOK_URL: 'hooks/a-secret-path', XDG_CACHE_HOME: scratchDir() }
    const { status, stdout } = await runCli(['apply'], { cwd: root.dir, env })
    expect({ status, stdout }).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Warning: `webhook-url` is not a URL'),
    })
    expect(root.read('env.txt')).toContain('TF_IN_AUTOMATION')
    expect(root.read('env.txt') + stdout).not.toContain('a-secret-path')
  })
})
