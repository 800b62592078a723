// The tls provider reads the real clock, and cannot issue in the past. So the demo ages its certificate in the state.
import { X509Certificate, createHash, sign } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const DAY = 86_400_000
/** In DER, a sequence of 256 bytes or more starts with its tag, one more byte, and two bytes of length. */
const HEADER = 4

const utcTime = (date) => `${date.toISOString().replace(/\D/g, '').slice(2, 14)}Z`

export function backdate(folder, days) {
  const stateFile = join(folder, 'terraform.tfstate')
  const state = JSON.parse(readFileSync(stateFile, 'utf8'))
  const [certificate, served] = ['tls_locally_signed_cert.web', 'local_file.served'].map(
    (address) => state.resources.find(({ type, name }) => `${type}.${name}` === address).instances[0].attributes,
  )
  const der = Buffer.from(new X509Certificate(certificate.cert_pem).raw)
  for (const name of ['validity_start_time', 'validity_end_time']) {
    const date = new Date(certificate[name])
    const earlier = new Date(date.getTime() - days * DAY)
    der.write(utcTime(earlier), der.indexOf(utcTime(date)))
    certificate[name] = earlier.toISOString()
  }
  // The dates and an RSA signature keep their lengths, so nothing else moves.
  const signed = der.subarray(HEADER, 2 * HEADER + der.readUInt16BE(2 * HEADER - 2))
  const signature = sign('sha256', signed, certificate.ca_private_key_pem)
  signature.copy(der, der.length - signature.length)
  const pem = new X509Certificate(der).toString()
  certificate.cert_pem = served.content = pem
  served.id = createHash('sha1').update(pem).digest('hex')
  writeFileSync(join(folder, served.filename), pem)
  writeFileSync(stateFile, JSON.stringify(state))
}
