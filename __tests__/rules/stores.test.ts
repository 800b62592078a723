// Each provider's stored certificate, under what uses it.
import { describe, expect, test } from '@jest/globals'
import { judgePlan, judgeScan } from '../support/judge.js'
import { UNKNOWN, resource } from '../support/plan-builder.js'
import {
  ACM_ARN,
  HOST,
  SECRET,
  VAULT_ID,
  acmImport,
  fullChain,
  inDays,
  leaf,
  nginxCertificate,
  tlsSecret,
} from '../support/resources.js'

const [current, next] = [leaf(60), leaf(80)]
const ingress = (namespace: string) =>
  resource('kubernetes_ingress_v1.web', {
    metadata: [{ name: 'web', namespace }],
    spec: [{ tls: [{ secret_name: 'web' }] }],
  })
const manifest = (kind: string, spec: object) =>
  resource('kubernetes_manifest.one', { manifest: { kind, metadata: { namespace: 'default' }, spec } })
const digitalocean = resource(
  'digitalocean_certificate.web',
  { name: 'web', leaf_certificate: 'a1' },
  { id: 'web', not_after: inDays(60) },
)
const hcloud = resource(
  'hcloud_uploaded_certificate.web',
  { name: 'web', certificate: fullChain(current), private_key: current.keyPem },
  { id: '7' },
)
const ociListener = (load_balancer_id: string) =>
  resource('oci_load_balancer_listener.web', { load_balancer_id, ssl_configuration: [{ certificate_name: 'web' }] })
const mounting = (secret_name: string) =>
  resource('kubernetes_deployment_v1.web', {
    metadata: [{ namespace: 'default' }],
    spec: [{ volume: [{ secret: [{ secret_name }] }] }],
  })

describe.each([
  [
    'DigitalOcean',
    digitalocean,
    resource('digitalocean_loadbalancer.web', { forwarding_rule: [{ certificate_name: 'web' }] }),
    resource('digitalocean_loadbalancer.web', { name: 'web', forwarding_rule: [{ certificate_name: 'other' }] }),
  ],
  [
    'Hetzner',
    hcloud,
    resource('hcloud_load_balancer_service.web', { http: [{ certificates: [7] }] }),
    resource('hcloud_load_balancer_service.web', { load_balancer_id: '7', http: [{ certificates: [8] }] }),
  ],
  [
    'Fastly',
    resource('fastly_tls_certificate.web', { certificate_body: current.pem }, { id: 'a1' }),
    resource('fastly_tls_activation.web', { certificate_id: 'a1', domain: HOST }),
    resource('fastly_tls_activation.web', { certificate_id: 'b2', domain: HOST }),
  ],
  [
    'OCI',
    resource('oci_load_balancer_certificate.web', {
      load_balancer_id: 'a',
      certificate_name: 'web',
      public_certificate: current.pem,
    }),
    ociListener('a'),
    ociListener('b'),
  ],
  [
    'a Key Vault secret',
    resource(
      'azurerm_key_vault_secret.web',
      { name: 'web', key_vault_id: VAULT_ID, value: current.pem },
      { id: `${SECRET}/v2` },
    ),
    nginxCertificate(SECRET),
    nginxCertificate(`${SECRET}2`),
  ],
  ['a secret and an ingress', tlsSecret(current), ingress('default'), ingress('other')],
  ['a secret and a deployment', tlsSecret(current), mounting('web'), mounting('other')],
  [
    'a secret and a manifest',
    tlsSecret(current),
    manifest('Gateway', { listeners: [{ tls: { certificateRefs: [{ name: 'web' }] } }] }),
    manifest('Certificate', { secretName: 'web' }),
  ],
  [
    'a secret and a Helm release',
    tlsSecret(current),
    resource('helm_release.web', { namespace: 'default', values: ['tls:\n- secretName: web\n'] }),
    resource('helm_release.web', { namespace: 'default', values: ['# secretName: web\nsecretName: other\n'] }),
  ],
  [
    'Lightsail, which has no file',
    resource('aws_lightsail_lb_certificate.web', { name: 'web', lb_name: 'a', domain_name: HOST }, { id: 'a,web' }),
    resource('aws_lightsail_lb_certificate_attachment.web', { lb_name: 'a', certificate_name: 'web' }),
    resource('aws_lightsail_lb_certificate_attachment.web', { lb_name: 'b', certificate_name: 'web' }),
  ],
])('%s', (_, store, user, stranger) => {
  test('is quiet as it stands', () => {
    expect(judgeScan([store, user]).alarms).toEqual([])
    expect(judgePlan([store, user]).alarms).toEqual([])
  })

  test('cannot be deleted under its user', () => {
    expect(judgePlan([store.deleted(), user]).alarms).toEqual(['block delete-in-use'])
    expect(judgePlan([store.deleted(), stranger]).findings).toMatchObject([
      { rule: 'users-unknown', severity: 'notice' },
    ])
  })
})

describe('creating the new one first', () => {
  test.each([
    [digitalocean, { leaf_certificate: 'b2' }],
    [hcloud, { certificate: fullChain(next), private_key: next.keyPem }],
  ])('needs another name', (store, changes) => {
    expect(judgePlan([store.replaced(changes).createFirst()]).alarms).toEqual(['block name-collision'])
    expect(judgePlan([store.replaced({ ...changes, name: 'web-2' }).createFirst()]).alarms).toEqual([])
  })
})

test('a secret that is made anew under its name is only a gap for its ingress', () => {
  const data = { 'tls.crt': fullChain(next), 'tls.key': next.keyPem }
  expect(judgePlan([tlsSecret(current).replaced({ data }), ingress('default')]).alarms).toEqual(['warn binding-gap'])
})

test('a secret of the same name in a second cluster may be the one in use', () => {
  expect(judgePlan([tlsSecret(current).deleted(), tlsSecret(next).named('other'), ingress('default')]).alarms).toEqual(
    [],
  )
})

test('a Helm release that has a certificate still keeps another from being deleted, and is not behind it', () => {
  const release = resource('helm_release.web', {
    values: [`arn: ${ACM_ARN}\nsecretName: other\n`],
    set: [{ value: next.pem }],
  }).refers({
    values: 'aws_acm_certificate.web.arn',
  })
  expect(judgePlan([acmImport(current).deleted(), release]).alarms).toEqual(['block delete-in-use'])
  expect(judgeScan([acmImport(current), release.with({ set: [] })]).findings).toEqual([])
})

test('a load balancer that is replaced with its certificate in hand waits for none', () => {
  const rule = { certificate_name: 'elsewhere', certificate_id: 'elsewhere' }
  const balancer = resource('digitalocean_loadbalancer.web', { region: 'a', forwarding_rule: [rule] })
  const replaced = balancer.replaced({ region: 'b', forwarding_rule: [{ ...rule, certificate_id: UNKNOWN }] })
  expect(judgePlan([replaced]).alarms).toEqual(['warn binding-gap'])
})

test.each([
  resource('digitalocean_certificate.web', { type: 'lets_encrypt' }, { not_after: inDays(25) }),
  resource('hcloud_managed_certificate.web', { domain_names: [HOST] }, { certificate: leaf(25).pem }),
  resource('fastly_tls_subscription.web', { domains: [HOST] }, { state: 'renewing' }),
])('$spec.address is left to its service', (certificate) => {
  expect(judgeScan([certificate])).toMatchObject({ alarms: [], certificates: [{ role: 'issuer', renewable: false }] })
})
