import { createPrivateKey, type KeyObject } from 'node:crypto'
import { lazy, unique } from '../base/collections.js'
import { readCertificate, type Certificate } from './certificate.js'
import { TAG, children, elements, isOid } from './der.js'
import { isPkcs12, openPkcs12 } from './pkcs12.js'

export interface PrivateKey {
  format: 'pkcs8' | 'traditional' | 'encrypted' | 'pkcs12'
  /** Undefined where the key cannot be opened. */
  open(): KeyObject | undefined
}

/** What one attribute's text holds. */
export interface Payload {
  certificates: Certificate[]
  keys: PrivateKey[]
  /** Why a part that claims to be a certificate could not be read. */
  fault?: string
  /** The part with the fault is a PKCS#12 file, which may only lack its password. */
  unopened?: boolean
}

export interface ReadOptions {
  passwords?: readonly string[]
  /** Also read the chain out of a PKCS#12 file. */
  whole?: boolean
}

const SIGNED_DATA = '2a864886f70d010702'
const SHORTEST_CERTIFICATE = 200
// "-----BEGIN " in base64, at each of the three alignments.
const ENCODED_PEM = /LS0tLS1CRUdJTi|0tLS0tQkVHSU4|tLS0tLUJFR0lO/
const ENCODED_DER = /^\s*(?:MI[GHIA]|308[0-2])/

// The same PEM text stands in an issuer, in its stores, and in the chain of every leaf of a CA.
const withoutKeys = new Map<string, Payload>()

/** A quick test, for looking through every string of a plan. */
export function mayHoldCertificate(text: string): boolean {
  if (text.length < SHORTEST_CERTIFICATE) return false
  return text.includes('-----BEGIN ') || ENCODED_DER.test(text) || ENCODED_PEM.test(text)
}

/** Reads PEM (bare, or inside JSON or YAML), base64 of PEM, and DER, PKCS#7 or PKCS#12 as base64 or hex. */
export function readPayload(text: string, options: ReadOptions = {}): Payload {
  const known = withoutKeys.get(text)
  if (known) return known
  const payload = readText(text, options)
  if (text.startsWith('-----BEGIN ') && payload.keys.length === 0) withoutKeys.set(text, payload)
  return payload
}

function readText(text: string, options: ReadOptions): Payload {
  if (ENCODED_DER.test(text) && !text.includes('-----')) {
    const compact = text.replace(/\s/g, '')
    return readDer(Buffer.from(compact, /^[\da-f]+$/i.test(compact) ? 'hex' : 'base64'), options)
  }
  return merged([readPem(text, options), ...encodedParts(text).map((part) => readPem(part, options))])
}

export function merged(payloads: readonly Payload[]): Payload {
  if (payloads.length === 1 && payloads[0] && payloads[0].certificates.length < 2) return payloads[0]
  const { fault, unopened } = payloads.find((payload) => payload.fault) ?? {}
  return {
    certificates: unique(payloads.flatMap((payload) => payload.certificates)),
    keys: payloads.flatMap((payload) => payload.keys),
    fault,
    unopened,
  }
}

function encodedParts(text: string): string[] {
  if (!ENCODED_PEM.test(text) && text.includes('-----BEGIN ')) return []
  const runs = /[^\w+/=\s]/.test(text) ? text.split(/[^A-Za-z\d+/=]+/) : [text]
  return runs.filter((run) => run.length >= 64).map((run) => Buffer.from(run, 'base64').toString('latin1'))
}

function readPem(text: string, options: ReadOptions): Payload {
  const blocks = text.split('-----BEGIN ').slice(1)
  return merged(blocks.map((block) => readPemBlock(block, options)))
}

function readPemBlock(block: string, options: ReadOptions): Payload {
  const label = /^[A-Z\d ]{1,40}(?=-----)/.exec(block)?.[0] ?? ''
  const end = block.indexOf(`-----END ${label}-----`)
  const body = end < 0 ? '' : block.slice(label.length + 5, end).replace(/\\+[nr]/g, '\n')
  if (label.endsWith('PRIVATE KEY')) return { certificates: [], keys: [pemKey(label, body, options)] }
  if (label === 'PKCS7') return readDer(Buffer.from(body, 'base64'), options)
  if (!/^(?:X509 |TRUSTED )?CERTIFICATE$/.test(label)) return { certificates: [], keys: [] }
  const certificate = readCertificate(Buffer.from(body, 'base64'))
  return certificate
    ? { certificates: [certificate], keys: [] }
    : { certificates: [], keys: [], fault: 'a PEM certificate block is cut short or damaged' }
}

function pemKey(label: string, body: string, { passwords = [] }: ReadOptions): PrivateKey {
  const encrypted = label.startsWith('ENCRYPTED') || body.includes('ENCRYPTED')
  return {
    format: encrypted ? 'encrypted' : label === 'PRIVATE KEY' ? 'pkcs8' : 'traditional',
    open: lazy(() => {
      const lines = body.includes('Proc-Type') ? body.trim() : body.replace(/\s/g, '').replace(/.{64}(?!$)/g, '$&\n')
      const key = `-----BEGIN ${label}-----\n${lines}\n-----END ${label}-----\n`
      for (const passphrase of [...passwords, '']) {
        try {
          return createPrivateKey({ key, passphrase })
        } catch {
          continue
        }
      }
      return undefined
    }),
  }
}

function readDer(der: Buffer, { passwords = [], whole = false }: ReadOptions): Payload {
  const read = (all: Buffer[]): Certificate[] => all.flatMap((bytes) => readCertificate(bytes) ?? [])
  if (isPkcs12(der)) {
    const opened = openPkcs12(der, passwords, whole)
    if (typeof opened === 'string') return { certificates: [], keys: [], fault: opened, unopened: true }
    const keys = opened.paired ? [undefined] : opened.keys
    return { certificates: read(opened.certificates), keys: keys.map((key) => ({ format: 'pkcs12', open: () => key })) }
  }
  const [first, second] = children(elements(der)[0])
  if (isOid(first, SIGNED_DATA)) {
    const bag = children(children(second)[0]).find((part) => part.tag === 0xa0)
    return { certificates: read(children(bag).map((element) => element.whole)), keys: [] }
  }
  return { certificates: first?.tag === TAG.sequence ? read([der]) : [], keys: [] }
}
