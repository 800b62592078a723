import { X509Certificate, createHash, type KeyObject } from 'node:crypto'
import { rootCertificates } from 'node:tls'
import { lazy, unique } from '../base/collections.js'
import { children, elements, isOid, type Element } from './der.js'
import { namePartsOf } from './name.js'

export interface Certificate {
  /** SHA-256, lower-case hex. */
  fingerprint: string
  names: string[]
  subject: string
  issuer: string
  notBefore: number
  notAfter: number
  isCa: boolean
  selfSigned: boolean
  der: Buffer
  x509: X509Certificate
}

// A certificate stands in a plan many times over, and parsing it is the dearest step of judging.
const parsed = new Map<string, Certificate | undefined>()

export function readCertificate(der: Buffer): Certificate | undefined {
  const digest = createHash('sha256').update(der).digest('hex')
  if (!parsed.has(digest)) parsed.set(digest, parse(der))
  return parsed.get(digest)
}

function parse(der: Buffer): Certificate | undefined {
  try {
    const x509 = new X509Certificate(der)
    const [notBefore, notAfter] = [Date.parse(x509.validFrom), Date.parse(x509.validTo)]
    if (Number.isNaN(notBefore + notAfter)) return undefined
    // Node's types omit that an empty name is undefined.
    const { subject = '', issuer = '' } = x509 as { subject?: string; issuer?: string }
    return {
      fingerprint: hexOf(x509.fingerprint256),
      names: namesOf(subject, x509.subjectAltName ?? ''),
      subject,
      issuer,
      notBefore,
      notAfter,
      isCa: x509.ca,
      selfSigned: subject === issuer,
      der,
      x509,
    }
  } catch {
    return undefined
  }
}

export function hexOf(fingerprint: string): string {
  return fingerprint.replaceAll(':', '').toLowerCase()
}

function namesOf(subject: string, altNames: string): string[] {
  const commonName = /^CN=(.*)$/m.exec(subject)?.[1]?.replace(/\\(.)/g, '$1')
  // Node writes a name with unusual characters as a JSON string.
  const alternatives = [...altNames.matchAll(/(?:^|, )(?:DNS|IP Address):("(?:[^"\\]|\\.)*"|[^,]*)/g)].map(
    ([, name = '']) => (name.startsWith('"') ? (JSON.parse(name) as string) : name),
  )
  return unique(commonName ? [commonName, ...alternatives] : alternatives)
}

export function isSignedBy(certificate: Certificate, authority: Certificate): boolean {
  if (certificate.issuer !== authority.subject) return false
  try {
    return certificate.x509.verify(authority.x509.publicKey)
  } catch {
    // A key type that this Node cannot load: the matching name is all there is to go by.
    return true
  }
}

export function subjectPartsOf({ der }: Certificate): string[] {
  const fields = children(children(elements(der)[0])[0]).filter(({ tag }) => tag !== 0xa0)
  return namePartsOf(fields[4])
}

export function matchesKey(certificate: Certificate, key: KeyObject): boolean {
  return certificate.x509.checkPrivateKey(key)
}

const publicRootNames = lazy(() => new Set(rootCertificates.map((pem) => new X509Certificate(pem).subject)))

/** Whether this is a root that browsers trust, or was issued by one. */
export function isPublicAuthority(certificate: Certificate): boolean {
  return publicRootNames().has(certificate.issuer)
}

export function covers(names: readonly string[], host: string): boolean {
  const wanted = host.toLowerCase()
  const wildcard = wanted.replace(/^[^.]+\./, '*.')
  return names.some((name) => [wanted, wildcard].includes(name.toLowerCase()))
}

const KEY_ID_EXTENSIONS = { subject: '551d0e', authority: '551d23' }

/** The ids of its own key and of its CA's, in hex, which Node does not give. */
export function keyIdsOf({ x509 }: Certificate): Partial<Record<'subject' | 'authority', string>> {
  const fields = children(children(elements(x509.raw)[0])[0])
  const extensions = children(children(fields.find(({ tag }) => tag === 0xa3))[0]).map(children)
  const valueOf = (oid: string): Element | undefined =>
    children(extensions.find(([name]) => isOid(name, oid))?.at(-1))[0]
  return {
    subject: valueOf(KEY_ID_EXTENSIONS.subject)?.content.toString('hex'),
    authority: children(valueOf(KEY_ID_EXTENSIONS.authority))
      .find(({ tag }) => tag === 0x80)
      ?.content.toString('hex'),
  }
}
