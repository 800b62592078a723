import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, certgate, deployDue, expectOutputs, servedFile, tlsCertificate } from './roots.js'

const ROOT = `
terraform {
  required_providers {
    tls = { source = "hashicorp/tls", version = "2.0.1" }
  }
}
${TLS_KEY}
${tlsCertificate('web', 'key_algorithm = "ECDSA"\n subject { common_name = "web.example.com" }')}
${servedFile('web', 'tls_self_signed_cert.web').replace('tls_self_signed_cert.web.private_key_pem', 'tls_private_key.key.private_key_pem')}
resource "local_file" "release" {
  filename = "release.txt"
  content  = "v1 \${local_sensitive_file.web.id}"
}
`

describeWithTools(
  'a provider whose refresh drops a due certificate',
  () => {
    test('is seen to be due, held without a refresh, and renewed', async () => {
      const root = await deployDue('terraform', ROOT)
      const served = root.read('web.pem')
      expect(await root.pendingChanges()).toMatchObject({ 'tls_self_signed_cert.web': 'create' })
      const scan = await certgate(root, 'scan')
      expect(scan.root.findings).toContainEqual(
        expect.objectContaining({ rule: 'certificate-due', address: 'tls_self_signed_cert.web' }),
      )
      expect(scan.rules).not.toContain('rotation-incomplete')

      root.edit('main.tf', '"v1 ', '"v2 ')
      const release = await certgate(root, 'apply')
      expectOutputs(release, { status: 0, verdict: 'warn' })
      expect(release.root.rollout.held).toEqual(['tls_self_signed_cert.web'])
      expect([root.read('release.txt').slice(0, 2), root.read('web.pem')]).toEqual(['v2', served])

      expectOutputs(await certgate(root, 'renew'), { status: 0, verdict: 'pass', 'renewal-outcome': 'renewed' })
      expect(await root.pendingChanges()).toEqual({})
    })
  },
  ['legacy'],
)
