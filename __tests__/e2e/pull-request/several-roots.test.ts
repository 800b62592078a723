import { expect, test } from '@jest/globals'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { Repository } from '../../support/repository.js'
import { runAction } from '../../support/run.js'
import { describeWithTools } from '../../support/with-tools.js'

const ROOT = `
resource "tls_private_key" "key" {
  algorithm = "ED25519"
}
resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.key.private_key_pem
  dns_names             = ["www.example.com"]
  allowed_uses          = ["server_auth"]
  validity_period_hours = 2160
  early_renewal_hours   = 720
}
`

describeWithTools('a scan of several roots', () => {
  test("opens the second root's pull request though GitHub refuses all for the first, and then fails", async () => {
    const repository = new Repository({ 'a/main.tf': ROOT, 'b/main.tf': ROOT })
    await repository.root('a').apply()
    repository.write({ 'b/terraform.tfstate': repository.read('a/terraform.tfstate') })
    const github = await FakeGitHub.start({ hasIssues: false })
    github.failNext({ method: 'POST', path: '/git/trees', status: 422 })

    const now = new Date(Date.now() + 70 * 86_400_000).toISOString()
    const inputs = { 'working-directory': ['a', 'b'], notify: 'pull-request', now }
    const run = await runAction({ cwd: repository.dir, github, inputs })
    expect(github.pulls).toMatchObject([{ head: expect.stringMatching(/^certgate\/renew-b-/) }])
    expect(run).toMatchObject({ status: 1, outputs: { 'failure-reason': 'github' } })
  })
})
