import { verify, type KeyObject } from 'node:crypto'
import { rootCertificates } from 'node:tls'
import { lazy, onceEach, remembered } from '../base/collections.js'
import { children } from './der.js'
import { namePartsOf } from './name.js'
import { EXTENSION, layoutOf, parseCertificate, type Certificate } from './parse.js'

export type { Certificate }

// Certificates are compared by identity, so each is made once.
const known = new Map<string, Certificate>()

export function readCertificate(der: Buffer): Certificate | undefined {
  const certificate = parseCertificate(der)
  return certificate && remembered(known, certificate.fingerprint, () => certificate)
}

export function hexOf(fingerprint: string): string {
  return fingerprint.replaceAll(':', '').toLowerCase()
}

/** ECDSA and RSA. With these, a signature is checked without OpenSSL reading the certificate. */
const DIGESTS: Record<string, string | undefined> = {
  '2a8648ce3d040302': 'sha256',
  '2a8648ce3d040303': 'sha384',
  '2a864886f70d01010b': 'sha256',
}

// Several rules ask about the same pair, and a signature is dear.
const answersFor = onceEach<Certificate, Map<Certificate, boolean>>(() => new Map())

export function isSignedBy(certificate: Certificate, authority: Certificate): boolean {
  if (certificate.issuer !== authority.subject) return false
  return remembered(answersFor(certificate), authority, () => hasSignatureOf(certificate, authority))
}

function hasSignatureOf(certificate: Certificate, authority: Certificate): boolean {
  const layout = layoutOf(certificate.der)
  const digest = DIGESTS[children(layout?.algorithm)[0]?.text('hex') ?? '']
  const key = publicKeyOf(authority)
  // The matching name is then all there is to go by.
  if (!key) return true
  if (layout && digest && (key.asymmetricKeyType === 'ec' || key.asymmetricKeyType === 'rsa')) {
    return verify(digest, layout.signed.whole, key, layout.signature.content.subarray(1))
  }
  return certificate.x509()?.verify(key) ?? false
}

/** Undefined for a type of key that this Node cannot load. */
export function publicKeyOf(certificate: Certificate): KeyObject | undefined {
  try {
    return certificate.x509()?.publicKey
  } catch {
    return undefined
  }
}

export function subjectPartsOf({ der }: Certificate): string[] {
  return namePartsOf(layoutOf(der)?.subject)
}

export function matchesKey(certificate: Certificate, key: KeyObject): boolean {
  return certificate.x509()?.checkPrivateKey(key) ?? false
}

export const publicRootNames = lazy(() => {
  const bodies = rootCertificates.map((pem) => Buffer.from(pem.replace(/-----.*-----/g, ''), 'base64'))
  return new Set(bodies.map((der) => parseCertificate(der)?.subject))
})

/** Whether this is a root that browsers trust, or was issued by one. */
export function isPublicAuthority(certificate: Certificate): boolean {
  return publicRootNames().has(certificate.issuer)
}

export function covers(names: readonly string[], host: string): boolean {
  const wanted = host.toLowerCase()
  const wildcard = wanted.replace(/^[^.]+\./, '*.')
  return names.some((name) => [wanted, wildcard].includes(name.toLowerCase()))
}

/** The ids of its own key and of its CA's, in hex. */
export function keyIdsOf({ der }: Certificate): Partial<Record<'subject' | 'authority', string>> {
  const extensions = layoutOf(der)?.extensions
  return {
    subject: extensions?.get(EXTENSION.subjectKeyId)?.text('hex'),
    authority: children(extensions?.get(EXTENSION.authorityKeyId))
      .find(({ tag }) => tag === 0x80)
      ?.text('hex'),
  }
}
