/** In hours. The shorter tls lifetime ends before a due certificate does. */
export function termsOf({ issuer }, shortened) {
  if (!shortened) return { lifetime: 2160, window: 720 }
  return issuer === 'tls' ? { lifetime: 360, window: 120 } : { lifetime: 1128, window: 720 }
}

const postcondition = (condition) => `lifecycle {
    postcondition {
      condition = ${condition}
      error_message = "Renew the certificate."
    }
  }`

/** Conditions come with the release: the first apply, which deploys an old certificate, would fail them. */
function lifecycleOf({ lifecycle }, { attributes }, released) {
  if (lifecycle.endsWith('create first')) return 'lifecycle { create_before_destroy = true }'
  if (released && lifecycle === 'postcondition') return postcondition(`!self.${attributes.dueFlag}`)
  if (released && lifecycle === 'clock postcondition') return postcondition('timestamp() != self.id')
  return ''
}

export function issuerBlocks(choices, unit, released) {
  const { label, each, index, service, own, attributes } = unit
  const changes = (what) => released && unit.release === what
  const { lifetime, window } = termsOf(choices, changes('lifetime'))
  const host = `"${service}.example.${changes('names') ? 'org' : 'com'}"`
  const certificate = (body) => `resource "${attributes.type}" "cert_${label}" {
  ${each}
  ${body}
  ${lifecycleOf(choices, unit, released)}
}`
  const key = `resource "tls_private_key" "key_${label}" {
  ${each}
  algorithm = "ECDSA"
  ecdsa_curve = "${changes('key') ? 'P384' : 'P256'}"
}`
  const request = `resource "tls_cert_request" "request_${label}" {
  ${each}
  private_key_pem = ${own.key}
  subject { common_name = ${host} }
}`
  const selfSigned = `private_key_pem = ${own.key}
  dns_names = [${host}]
  allowed_uses = ["server_auth"]
  validity_period_hours = ${lifetime}
  early_renewal_hours = ${window}`
  const fromVault = `backend = "pki"
  name = "${service}"
  common_name = ${host}
  ttl = "${lifetime}h"
  auto_renew = true
  min_seconds_remaining = ${window * 3600}`

  if (choices.issuer === 'tls') return [key, certificate(selfSigned)]
  if (choices.issuer === 'vault') return [certificate(`${fromVault}\n  revoke = ${choices.revoke}`)]
  return [key, request, certificate(`${fromVault}\n  csr = tls_cert_request.request_${label}${index}.cert_request_pem`)]
}

export function issuerOutputs({ each, own }) {
  const value = (one) => (each ? `{ for name in ["a", "b"] : name => ${one.replace('each.key', 'name')} }` : one)
  return [
    `output "pem" {\n  value = ${value(own.pem)}\n}`,
    `output "key" {\n  value = ${value(own.key)}\n  sensitive = true\n}`,
  ]
}

export function checkBlock({ label, pem }) {
  return `check "fresh_${label}" {
  data "tls_certificate" "checked_${label}" { content = ${pem.replace('each.key', '"a"')} }
  assert {
    condition = timecmp(timeadd(plantimestamp(), "168h"), data.tls_certificate.checked_${label}.certificates[0].not_after) < 0
    error_message = "It ends within a week."
  }
}`
}
