// Enough of a JKS file for in-process tests: its key is not a real one, and it has no closing digest.
import { randomBytes } from 'node:crypto'
import type { Certificate } from './certificates.js'
import * as der from './der.js'

function number(value: number, bytes = 4) {
  return Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex')
}

const text = (value: string) => [number(value.length, 2), Buffer.from(value)]
const sized = (bytes: Buffer) => [number(bytes.length), bytes]

export function makeJks({ chain }: Certificate) {
  const key = der.sequence(der.sequence(der.oid('1.3.6.1.4.1.42.2.17.1.1'), der.NULL), der.octets(randomBytes(100)))
  const certificates = chain.flatMap((one) => [...text('X.509'), ...sized(one.der)])
  const entry = [number(1), ...text('web'), number(0, 8), ...sized(key), number(chain.length), ...certificates]
  return Buffer.concat([number(0xfeedfeed), number(2), number(1), ...entry])
}
