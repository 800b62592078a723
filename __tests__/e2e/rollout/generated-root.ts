import fc from 'fast-check'
import { TLS_KEY, servedFile, tlsCertificate, vaultCertificate } from './roots.js'

const certificate = fc.record({
  issuer: fc.constantFrom('tls', 'vault'),
  age: fc.constantFrom('due', 'due', 'healthy', 'always due'),
  issuerFails: fc.boolean(),
  lifecycle: fc.constantFrom('', 'create first', 'flag postcondition', 'clock postcondition'),
  consumer: fc.constantFrom('file', 'file through a local', 'file of its own name', 'in place'),
  bindFails: fc.constantFrom(false, false, false, true),
  restarts: fc.constantFrom(false, false, true),
})

/** A resource of the release. It stands above a consumer, below one, or alone. */
const service = fc.record({
  place: fc.constantFrom('above', 'below', 'below', 'alone'),
  of: fc.nat(2),
  changes: fc.boolean(),
  replaced: fc.boolean(),
})

export const scenario = fc.record({
  tool: fc.constantFrom('terraform', 'tofu'),
  certificates: fc.array(certificate, { minLength: 1, maxLength: 3 }),
  services: fc.array(service, { minLength: 1, maxLength: 3 }),
  steps: fc.constantFrom(['apply', 'renew'], ['renew', 'apply']),
})

export function addressOf({ issuer }, at) {
  return `${issuer === 'tls' ? 'tls_self_signed_cert' : 'vault_pki_secret_backend_cert'}.c${at}`
}

function consumerOf({ consumer }, at) {
  return `${consumer === 'in place' ? 'terraform_data' : 'local_sensitive_file'}.c${at}`
}

/** Conditions go in after the first apply, which a young certificate's would otherwise fail. */
function lifecycleOf({ issuer, lifecycle, age }, conditions) {
  const postcondition = (condition) =>
    `lifecycle {\n postcondition {\n condition = ${condition}\n error_message = "Renew it."\n }\n }`
  if (lifecycle === 'create first') return 'lifecycle { create_before_destroy = true }'
  if (!conditions || lifecycle === '') return ''
  if (lifecycle === 'clock postcondition') return postcondition('timestamp() != self.id')
  return age === 'always due' ? '' : postcondition(issuer === 'tls' ? '!self.ready_for_renewal' : '!self.renew_pending')
}

function consumerText(one, at, above) {
  const address = addressOf(one, at)
  const pem = `${address}.${one.issuer === 'tls' ? 'cert_pem' : 'certificate'}`
  const more = `depends_on = [${above.join(', ')}]\n provisioner "local-exec" { command = "test ! -e fail-c${at}" }`
  switch (one.consumer) {
    case 'file':
      return servedFile(`c${at}`, address, more)
    case 'file through a local':
      return `locals { c${at} = ${pem} }\nresource "local_sensitive_file" "c${at}" {\n filename = "c${at}.pem"\n content = local.c${at}\n ${more}\n}`
    case 'file of its own name':
      return `resource "local_sensitive_file" "c${at}" {\n filename = "c${at}-\${sha1(${pem})}.pem"\n content = ${pem}\n ${more}\n lifecycle { create_before_destroy = true }\n}`
    default:
      return `resource "terraform_data" "c${at}" {\n input = ${pem}\n ${more}\n}`
  }
}

export function configurationOf({ certificates, services }, { released, conditions }) {
  const owner = ({ of }) => of % certificates.length
  const parts = certificates.map((one, at) => {
    const block = (one.issuer === 'tls' ? tlsCertificate : vaultCertificate)(`c${at}`, lifecycleOf(one, conditions))
    const above = services.flatMap((other, index) =>
      other.place === 'above' && owner(other) === at ? `terraform_data.s${index}` : [],
    )
    const restart = `resource "terraform_data" "restart${at}" {\n lifecycle { replace_triggered_by = [${addressOf(one, at)}] }\n}`
    return [block.replace('"web"', `"c${at}"`), consumerText(one, at, above), one.restarts ? restart : '']
  })
  const release = services.map((one, index) => {
    const version = released && one.changes ? 'v2' : 'v1'
    const uses = one.place === 'below' ? `${consumerOf(certificates[owner(one)], owner(one))}.id` : '"nothing"'
    return `resource "terraform_data" "s${index}" {\n ${one.replaced ? 'triggers_replace' : 'input'} = ["${version}", ${uses}]\n}`
  })
  return [TLS_KEY, ...parts.flat(), ...release].join('\n')
}
