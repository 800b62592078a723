import { expect, test } from '@jest/globals'
import { makeCertificate } from '../../support/certificates.js'
import { refreshText, resource } from '../../support/plan-builder.js'
import { createRoot } from '../../support/repository.js'
import { runCli } from '../../support/run.js'

const endpoint = (certificate: string) => `endpoints: [{host: 127.0.0.1, port: 1, certificate: '${certificate}'}]`
const own = (certificate: string) => `roots: [{path: ., ${endpoint(certificate)}}]`
const plan = refreshText([
  resource('tls_self_signed_cert.web', {}, { cert_pem: makeCertificate().pem }),
  resource('tls_private_key.web', {}),
])

// None of these is probed.
test.each([
  ["a typo in the root's own list", own('tls_self_signed_cert.wbe'), true],
  ['an instance that does not exist', own('tls_self_signed_cert.web["a"]'), true],
  ['a resource that is no certificate', own('tls_private_key.web'), true],
  ["another root's certificate in the root's own list", own('acme_certificate.shop'), true],
  ['a typo in the list for all roots', endpoint('acme_certificate.shpo'), true],
  ["another root's certificate in the list for all roots", endpoint('acme_certificate.shop'), false],
])('an endpoint with %s', async (_, config, isReported) => {
  const { dir: cwd } = createRoot({
    '.github/certgate.yml': config,
    'plan.json': plan,
    'shop/main.tf': 'resource "acme_certificate" "shop" {}\n',
  })
  const { report } = await runCli(['scan', '--plan-json', 'plan.json', '--format', 'json'], { cwd })
  const finding = {
    rule: 'certificate-unreadable',
    message: expect.stringContaining('is not a certificate in the state'),
  }
  expect(report.roots[0].findings).toMatchObject(isReported ? [finding] : [])
})
