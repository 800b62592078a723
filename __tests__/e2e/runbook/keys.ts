import { X509Certificate, createPublicKey } from 'node:crypto'
import { once } from 'node:events'
import { connect } from 'node:tls'
import { LOOPBACK } from '../../support/loopback.js'

/** Of a certificate or a private key in PEM. */
export function publicKeyIn(pem: string) {
  const key = pem.includes('BEGIN CERTIFICATE') ? new X509Certificate(pem).publicKey : createPublicKey(pem)
  return key.export({ type: 'spki', format: 'der' }).toString('hex')
}

/** A handshake succeeds only where the server has the key of its certificate. */
export async function servedKey({ port }: { port: number }) {
  const socket = connect({ host: LOOPBACK, port, rejectUnauthorized: false })
  try {
    await once(socket, 'secureConnect')
    return publicKeyIn(socket.getPeerX509Certificate().toString())
  } finally {
    socket.destroy()
  }
}

export const KEY = (name: string, more = '') =>
  `resource "tls_private_key" "${name}" {\n  algorithm = "ECDSA"\n  ecdsa_curve = "P256"\n  ${more}\n}\n`

/** Vault signs a request for a key that Terraform makes, so issuing can fail after the key is replaced. */
export const SIGNED_BY_VAULT = `${KEY('web')}
resource "tls_cert_request" "web" {
  private_key_pem = tls_private_key.web.private_key_pem
  subject { common_name = "shop.example.com" }
}
resource "vault_pki_secret_backend_sign" "web" {
  backend     = "pki"
  name        = "web"
  common_name = "shop.example.com"
  csr         = tls_cert_request.web.cert_request_pem
}
`
