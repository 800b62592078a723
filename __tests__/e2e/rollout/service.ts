// What a service really has is in files that only its provisioner writes, so no test has to take certgate's word.
import { X509Certificate, createPrivateKey } from 'node:crypto'
import { expect } from '@jest/globals'
import { certgate, expectOutputs, stateOf } from './roots.js'

export const TLS = 'tls_self_signed_cert.web'
export const VAULT = 'vault_pki_secret_backend_cert.web'

/** Writes `pem` to NAME.served and its release to NAME.release when either changes. It fails while `refuse` exists. */
export function service(name, pem, more = '') {
  return `
resource "terraform_data" "${name}" {
  triggers_replace = { pem = ${pem}, release = "v1" }
  provisioner "local-exec" {
    command     = "test ! -e refuse && printenv PEM > ${name}.served && printenv RELEASE > ${name}.release"
    environment = { PEM = self.triggers_replace.pem, RELEASE = self.triggers_replace.release }
  }
  ${more}
}
`
}

export const servedBy = (root, name = 'app') => root.read(`${name}.served`).trim()
export const releaseOf = (root, name = 'app') => root.read(`${name}.release`).trim()

export function issuedTo(root, address) {
  const [{ attributes }] = stateOf(root, ...address.split('.'))
  return (attributes.cert_pem ?? attributes.certificate).trim()
}

export function isPair(certificate, key) {
  return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key))
}

/** Runs `renew`, after which `app` must have a certificate that it did not have, and nothing may be left to do. */
export async function expectRenewal(root, address, options = {}) {
  const old = servedBy(root)
  const result = await certgate(root, 'renew', options)
  expectOutputs(result, { status: 0, 'renewal-outcome': 'renewed' })
  expect(servedBy(root)).not.toBe(old)
  expect(servedBy(root)).toContain(issuedTo(root, address))
  expect(await root.pendingChanges()).toEqual({})
  return result
}
