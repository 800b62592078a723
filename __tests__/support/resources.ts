// Resources as their providers write them, cut down to what matters here.
import { daysFrom, makeCa, makeCertificate, type Certificate } from './certificates.js'
import { NOW } from './judge.js'
import { makePkcs12 } from './pkcs12.js'
import { UNKNOWN, resource, type Planned } from './plan-builder.js'

export const HOST = 'www.example.com'

const DECADE = { notBefore: daysFrom(NOW, -1000), notAfter: daysFrom(NOW, 2650) }
export const rootCa = makeCa(DECADE)
export const intermediate = makeCa({ ...DECADE, issuer: rootCa })

/** A 90-day certificate. */
export function leaf(daysLeft: number, names = [HOST], issuer = intermediate) {
  return makeCertificate({ names, issuer, notAfter: daysFrom(NOW, daysLeft) })
}

export const inDays = (days: number) => daysFrom(NOW, days).toISOString()
export const base64 = (text: string | Buffer) => Buffer.from(text).toString('base64')
export const fullChain = (certificate: Certificate) => certificate.pem + intermediate.pem

export function acmeCertificate(certificate: Certificate) {
  return resource(
    'acme_certificate.web',
    {
      common_name: HOST,
      subject_alternative_names: [],
      min_days_remaining: 30,
      use_renewal_info: false,
      revoke_certificate_on_destroy: true,
    },
    {
      certificate_pem: certificate.pem,
      issuer_pem: intermediate.pem,
      private_key_pem: certificate.keyPem,
      certificate_p12: base64(makePkcs12(certificate)),
      certificate_not_after: certificate.notAfter.toISOString(),
    },
  )
}

/** The provider renews in place. */
export function acmeRenewal(certificate: Planned) {
  return certificate.updated(Object.fromEntries(certificate.spec.computed.map((name) => [name, UNKNOWN])))
}

export const ACM_ARN = 'arn:aws:acm:us-east-1:123456789012:certificate/web'
export const IAM_ARN = 'arn:aws:iam::123456789012:server-certificate/web'

export function awsUpload(certificate: Certificate) {
  return { certificate_body: certificate.pem, certificate_chain: intermediate.pem, private_key: certificate.keyPem }
}

export function acmImport(certificate: Certificate) {
  return resource('aws_acm_certificate.web', awsUpload(certificate), {
    arn: ACM_ARN,
    type: 'IMPORTED',
    status: 'ISSUED',
    not_after: certificate.notAfter.toISOString(),
  })
}

export function iamCertificate(certificate: Certificate) {
  return resource('aws_iam_server_certificate.web', { name: 'web', ...awsUpload(certificate) }, { arn: IAM_ARN })
}

export function listener(arn: string) {
  return resource('aws_lb_listener.https', { certificate_arn: arn })
}

export const VAULT_ID = '/subscriptions/0/resourceGroups/rg/providers/Microsoft.KeyVault/vaults/kv'
export const SECRET = 'https://kv.vault.azure.net/secrets/web'

export function keyVaultPolicy(reuseKey: boolean, more = {}) {
  return [{ key_properties: [{ reuse_key: reuseKey }], ...more }]
}

export function keyVaultUpload(contents: unknown, password = '') {
  return { certificate: [{ contents, password }] }
}

export function keyVaultCertificate(certificate: Certificate) {
  return resource(
    'azurerm_key_vault_certificate.web',
    {
      name: 'web',
      key_vault_id: VAULT_ID,
      ...keyVaultUpload(base64(makePkcs12(certificate))),
      certificate_policy: keyVaultPolicy(true),
    },
    {
      certificate_data_base64: base64(certificate.der),
      certificate_attribute: [{ expires: certificate.notAfter.toISOString() }],
      secret_id: `${SECRET}/v2`,
    },
  )
}

export function nginxCertificate(secretId = `${SECRET}/v2`) {
  return resource('azurerm_nginx_certificate.web', { name: 'web', key_vault_secret_id: secretId })
}

export function tlsSecret(certificate: Certificate) {
  return resource('kubernetes_secret_v1.web', {
    metadata: [{ name: 'web', namespace: 'default' }],
    type: 'kubernetes.io/tls',
    data: { 'tls.crt': fullChain(certificate), 'tls.key': certificate.keyPem },
  })
}
