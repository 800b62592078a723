import { expect, test } from '@jest/globals'
import { X509Certificate } from 'node:crypto'
import { makeCertificate } from '../../support/certificates.js'
import { startNginx } from '../../support/nginx.js'
import { followRunbook } from '../../support/runbook.js'
import { until } from '../../support/child.js'
import { handshake } from '../../support/tls.js'
import { describeWithTools } from '../../support/with-tools.js'
import { deployEstate, file, only, output, remoteState } from '../estate/estates.js'
import { NO_WINDOW, TLS_KEY, expectOutputs, fingerprintOf, makeDue, stateOf } from '../rollout/roots.js'

// The two CAs have one subject, so that only their keys tell them apart.
const authority = (name: string, life = 'validity_period_hours = 87600') => `
resource "tls_private_key" "${name}" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "${name}" {
  private_key_pem       = tls_private_key.${name}.private_key_pem
  is_ca_certificate     = true
  allowed_uses          = ["cert_signing"]
  ${life}
  subject { common_name = "Example CA" }
}
${output(name, `{ pem = tls_self_signed_cert.${name}.cert_pem, key = tls_private_key.${name}.private_key_pem }`)}`

const pki = (...names: string[]) =>
  names.map((name) => authority(name)).join('') +
  file('published', `join("", [${names.map((name) => `tls_self_signed_cert.${name}.cert_pem`).join()}])`)

const certs = (signer: string) => `${remoteState('pki')}${TLS_KEY}
resource "tls_cert_request" "web" {
  private_key_pem = tls_private_key.key.private_key_pem
  dns_names       = ["web.example.com"]
}
resource "tls_locally_signed_cert" "web" {
  cert_request_pem      = tls_cert_request.web.cert_request_pem
  ca_cert_pem           = data.terraform_remote_state.pki.outputs.${signer}.pem
  ca_private_key_pem    = data.terraform_remote_state.pki.outputs.${signer}.key
  allowed_uses          = ["server_auth"]
  validity_period_hours = 2160
  early_renewal_hours   = 720
}
${output('pem', 'tls_locally_signed_cert.web.cert_pem')}${output('key', 'tls_private_key.key.private_key_pem')}`

const edge = ({ folder, reload }) => `${remoteState('certs')}
resource "local_file" "certificate" {
  filename = "${folder.path('tls.crt')}"
  content  = data.terraform_remote_state.certs.outputs.pem
}
resource "local_sensitive_file" "key" {
  filename = "${folder.path('tls.key')}"
  content  = data.terraform_remote_state.certs.outputs.key
}
resource "terraform_data" "reload" {
  triggers_replace = [local_file.certificate.id, local_sensitive_file.key.id]
  provisioner "local-exec" { command = "test ! -e fail && ${reload}" }
}`

describeWithTools(
  'a CA rotation over three roots',
  () => {
    test('blocks each step that is too early, and a client with the published file verifies nginx after every one', async () => {
      const nginx = await startNginx(makeCertificate())
      const estate = await deployEstate({ pki: pki('old'), certs: certs('old'), edge: edge(nginx) })
      const reader = followRunbook('Rotate a CA', { cwd: estate.repository.dir })
      const issued = () => fingerprintOf(stateOf(estate.certs, 'tls_locally_signed_cert', 'web')[0].attributes.cert_pem)
      const verified = (ca = estate.pki.read('published.txt')) =>
        handshake({ port: nginx.port, serverName: 'web.example.com', ca })
      const serves = (fingerprint: string) => until(async () => (await handshake(nginx)) === fingerprint)
      const [first, oldCa] = [issued(), estate.pki.read('published.txt')]
      await serves(first)

      async function expectBlocked(root: string, rule: string, message: string) {
        const result = await estate.run('apply', only(root))
        expectOutputs(result, { status: 1, 'failure-reason': 'blocked' })
        expect(result.found(root, rule)).toMatchObject([
          { severity: 'block', message: expect.stringContaining(message) },
        ])
        expect(await verified()).toBe(first)
      }
      async function follow() {
        const { status, stdout } = await reader.next()
        expect({ status, stdout }).toEqual({
          status: 0,
          stdout: expect.not.stringMatching(/ca-not-trusted|ca-still-needed/),
        })
        await serves(issued())
        expect(await verified()).toBe(issued())
      }

      await estate.pki.write({ 'main.tf': pki('old') + authority('new') }).apply()
      estate.certs.write({ 'main.tf': certs('new') })
      await expectBlocked('certs', 'ca-not-trusted', '`local_file.published` in `pki`')
      expect(issued()).toBe(first)

      estate.repository.write({ 'pki/main.tf': pki('old', 'new'), 'certs/main.tf': certs('old') })
      await follow()

      estate.pki.write({ 'main.tf': pki('new') })
      await expectBlocked(
        'pki',
        'ca-still-needed',
        'reissue `tls_locally_signed_cert.web` in `certs` under the new CA; then deploy the new certificate to `local_file.certificate` in `edge`',
      )

      // The file is written, and nginx is not reloaded.
      await estate.certs.write({ 'main.tf': certs('new') }).apply()
      await estate.edge.write({ fail: '' }).run('apply', '-auto-approve')
      await expectBlocked(
        'pki',
        'ca-still-needed',
        'Still to do: deploy the new certificate to `terraform_data.reload` in `edge`.',
      )

      estate.repository.write({ 'pki/main.tf': pki('old', 'new'), 'edge/fail': null })
      await follow()
      expect(issued()).not.toBe(first)

      estate.pki.write({ 'main.tf': pki('new') })
      await follow()
      expect(estate.pki.read('published.txt')).not.toContain(oldCa)
      await expect(verified(oldCa)).rejects.toThrow()
      expect(reader.left).toEqual([])
    })
  },
  ['estate'],
)

describeWithTools('a due CA that signs in another root', () => {
  test('is renewed on its key with its leaves, which its old certificate still verifies', async () => {
    const served = file('served', 'tls_locally_signed_cert.web.cert_pem')
    const estate = await deployEstate({ pki: authority('ca', NO_WINDOW.tls), certs: certs('ca') + served })
    const ca = () => stateOf(estate.pki, 'tls_self_signed_cert', 'ca')[0].attributes.cert_pem
    const [oldCa, oldLeaf] = [ca(), estate.certs.read('served.txt')]
    makeDue(estate.pki)

    const result = await estate.run('renew')
    expectOutputs(result, { status: 0, 'renewal-outcome': 'renewed' })
    expect(result.found('pki', 'ca-reissued')).toMatchObject([{ severity: 'warn' }])
    expect([ca() === oldCa, estate.certs.read('served.txt') === oldLeaf]).toEqual([false, false])
    const [leaf, authorityBefore] = [estate.certs.read('served.txt'), oldCa].map((pem) => new X509Certificate(pem))
    expect(leaf.checkIssued(authorityBefore) && leaf.verify(authorityBefore.publicKey)).toBe(true)
    expect(await estate.certs.pendingChanges()).toEqual({})
  })
})
