import type { CertificateResource, Snapshot } from '../inventory/types.js'
import type { Finding, Severity } from './finding.js'

/** What a configured endpoint presented in a handshake. */
export interface Handshake {
  endpoint: string
  serverName: string
  /** An address pattern, where the user said which certificate it should serve. */
  certificate?: string
  served?: { fingerprint: string; notAfter: number }
  /** An error code, where there was no handshake. */
  fault?: string
}

export interface Context extends Snapshot {
  /** A scan reports on what is; the other commands on what a plan would do. */
  scanning: boolean
  handshakes: readonly Handshake[]
  slowRollout: number
  /** The HCL of a block, where the files are at hand. */
  sourceOf(address: string): string | undefined
  /** Cleans other people's text. */
  scrub(texts: readonly string[]): string[]
}

/** A finding about a resource, or about an address. The registry adds the rest. */
export interface Draft extends Pick<Finding, 'message' | 'fix' | 'hcl' | 'order'> {
  about: CertificateResource | string
  severity?: Severity
}

export type Rule = (context: Context) => Iterable<Draft>
