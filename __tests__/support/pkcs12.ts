import { createCipheriv, createHmac, pbkdf2Sync, randomBytes, type KeyObject } from 'node:crypto'
import forge from 'node-forge'
import type { Certificate } from './certificates.js'
import * as der from './der.js'

export interface Pkcs12Options {
  password?: string
  /** As OpenSSL writes them: `modern` is AES with a SHA-256 MAC; `legacy` is RC2 and 3DES with SHA-1. */
  encryption?: 'modern' | 'legacy' | '3des'
  iterations?: number
  /** Default: the certificate's own. `null` leaves it out. */
  key?: KeyObject | null
  /** Default: the certificate's whole chain. */
  certificates?: Certificate[]
}

interface Secret {
  password: string
  iterations: number
}

const OID = {
  data: '1.2.840.113549.1.7.1',
  encryptedData: '1.2.840.113549.1.7.6',
  shroudedKeyBag: '1.2.840.113549.1.12.10.1.2',
  certBag: '1.2.840.113549.1.12.10.1.3',
  x509Certificate: '1.2.840.113549.1.9.22.1',
  pbes2: '1.2.840.113549.1.5.13',
  pbkdf2: '1.2.840.113549.1.5.12',
  hmacWithSha256: '1.2.840.113549.2.9',
  aes256Cbc: '2.16.840.1.101.3.4.1.42',
  pbeWith3Des: '1.2.840.113549.1.12.1.3',
  pbeWithRc2: '1.2.840.113549.1.12.1.6',
  sha1: '1.3.14.3.2.26',
  sha256: '2.16.840.1.101.3.4.2.1',
}
const PURPOSE = { key: 1, iv: 2, mac: 3 }

const toForge = (bytes: Buffer) => forge.util.createBuffer(bytes.toString('binary'))
const fromForge = (bytes: forge.util.ByteBuffer) => Buffer.from(bytes.getBytes(), 'binary')

/** The key derivation of RFC 7292, appendix B. */
function derive(secret: Secret, salt: Buffer, purpose: number, size: number, digest: 'sha1' | 'sha256' = 'sha1') {
  const { password, iterations } = secret
  const hash = forge.md[digest].create()
  return fromForge(forge.pkcs12.generateKey(password, toForge(salt), purpose, iterations, size, hash))
}

function encrypt(name: string, key: Buffer, iv: Buffer, plain: Buffer) {
  const cipher = createCipheriv(name, key, iv)
  return Buffer.concat([cipher.update(plain), cipher.final()])
}

function withAes(plain: Buffer, { password, iterations }: Secret) {
  const [salt, iv] = [randomBytes(16), randomBytes(16)]
  const prf = der.sequence(der.oid(OID.hmacWithSha256), der.NULL)
  const kdf = der.sequence(der.oid(OID.pbkdf2), der.sequence(der.octets(salt), der.integer(iterations), prf))
  const scheme = der.sequence(der.oid(OID.aes256Cbc), der.octets(iv))
  return {
    algorithm: der.sequence(der.oid(OID.pbes2), der.sequence(kdf, scheme)),
    bytes: encrypt('aes-256-cbc', pbkdf2Sync(password, salt, iterations, 32, 'sha256'), iv, plain),
  }
}

function pbeAlgorithm(oid: string, salt: Buffer, { iterations }: Secret) {
  return der.sequence(der.oid(oid), der.sequence(der.octets(salt), der.integer(iterations)))
}

function with3Des(plain: Buffer, secret: Secret) {
  const salt = randomBytes(8)
  return {
    algorithm: pbeAlgorithm(OID.pbeWith3Des, salt, secret),
    bytes: encrypt('des-ede3-cbc', derive(secret, salt, PURPOSE.key, 24), derive(secret, salt, PURPOSE.iv, 8), plain),
  }
}

/** Through node-forge, since Node.js no longer has RC2. */
function withRc2(plain: Buffer, secret: Secret) {
  const salt = randomBytes(8)
  const cipher = forge.rc2.createEncryptionCipher(toForge(derive(secret, salt, PURPOSE.key, 5)), 40)
  cipher.start(toForge(derive(secret, salt, PURPOSE.iv, 8)))
  cipher.update(toForge(plain))
  cipher.finish()
  return { algorithm: pbeAlgorithm(OID.pbeWithRc2, salt, secret), bytes: fromForge(cipher.output) }
}

const SCHEMES = {
  modern: { forCertificates: withAes, forKey: withAes, digest: 'sha256' },
  legacy: { forCertificates: withRc2, forKey: with3Des, digest: 'sha1' },
  '3des': { forCertificates: with3Des, forKey: with3Des, digest: 'sha1' },
} as const

const typed = (oid: string, content: Buffer) => der.sequence(der.oid(oid), der.explicit(0, content))

function mac(content: Buffer, secret: Secret, digest: 'sha1' | 'sha256') {
  const salt = randomBytes(8)
  const key = derive(secret, salt, PURPOSE.mac, digest === 'sha1' ? 20 : 32, digest)
  const value = createHmac(digest, key).update(content).digest()
  const info = der.sequence(der.sequence(der.oid(OID[digest]), der.NULL), der.octets(value))
  return der.sequence(info, der.octets(salt), der.integer(secret.iterations))
}

export function makePkcs12(certificate: Certificate, options: Pkcs12Options = {}) {
  const { password = '', iterations = 2048, key = certificate.key, certificates = certificate.chain } = options
  const { forCertificates, forKey, digest } = SCHEMES[options.encryption ?? 'modern']
  const secret = { password, iterations }

  const bags = certificates.map((each) => typed(OID.certBag, typed(OID.x509Certificate, der.octets(each.der))))
  const sealed = forCertificates(der.sequence(...bags), secret)
  const encrypted = der.sequence(der.oid(OID.data), sealed.algorithm, der.tagged(0x80, sealed.bytes))
  const safes = [typed(OID.encryptedData, der.sequence(der.integer(0), encrypted))]
  if (key) {
    const { algorithm, bytes } = forKey(key.export({ type: 'pkcs8', format: 'der' }), secret)
    const bag = typed(OID.shroudedKeyBag, der.sequence(algorithm, der.octets(bytes)))
    safes.push(typed(OID.data, der.octets(der.sequence(bag))))
  }
  const content = der.sequence(...safes)
  return der.sequence(der.integer(3), typed(OID.data, der.octets(content)), mac(content, secret, digest))
}
