import { expect, test } from '@jest/globals'
import { makeCertificate } from '../../support/certificates.js'
import { startNginx } from '../../support/nginx.js'
import { followRunbook } from '../../support/runbook.js'
import { until } from '../../support/child.js'
import { handshake } from '../../support/tls.js'
import { describeWithTools } from '../../support/with-tools.js'
import { deployEstate, file, only, output, remoteState } from '../estate/estates.js'
import { TLS_KEY, expectOutputs, fingerprintOf, stateOf } from '../rollout/roots.js'

// The two CAs have one subject, so that only their keys tell them apart.
const authority = (name: string) => `
resource "tls_private_key" "${name}" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "${name}" {
  private_key_pem       = tls_private_key.${name}.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 87600
  allowed_uses          = ["cert_signing"]
  subject { common_name = "Example CA" }
}
${output(name, `{ pem = tls_self_signed_cert.${name}.cert_pem, key = tls_private_key.${name}.private_key_pem }`)}`

const pki = (...names: string[]) =>
  names.map(authority).join('') +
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
