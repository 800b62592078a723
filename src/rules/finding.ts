export type Severity = 'block' | 'warn' | 'notice'

/** Every rule id, with its usual severity. */
export const RULES = {
  'certificate-due': 'warn',
  'certificate-expired': 'block',
  'certificate-unreadable': 'warn',
  'condition-failed': 'warn',
  'condition-unknown': 'notice',
  'never-renews': 'warn',
  'window-unworkable': 'warn',
  'not-deployed': 'warn',
  'rotation-incomplete': 'warn',
  'chain-expires-first': 'warn',
  'plan-partial': 'warn',
  'plan-errored': 'block',
  'unbind-before-issue': 'block',
  'delete-in-use': 'block',
  'name-collision': 'block',
  'revoke-while-served': 'block',
  'provisioning-gap': 'block',
  'needless-replacement': 'block',
  'trust-root-replaced': 'block',
  'names-dropped': 'warn',
  'key-missing': 'block',
  'key-mismatch': 'block',
  'chain-broken': 'block',
  'binding-gap': 'warn',
  'consumer-lags': 'warn',
  'silent-no-op': 'block',
  'not-converging': 'block',
  'slow-rollout': 'warn',
  'renewal-tied': 'block',
  'left-out': 'warn',
  'no-longer-watched': 'notice',
  'waiver-added': 'warn',
} as const satisfies Record<string, Severity>

export type RuleId = keyof typeof RULES

/** Texts may hold code spans, and nothing else of Markdown. */
export interface Finding {
  rule: RuleId
  severity: Severity
  address: string
  message: string
  fix: string
  hcl?: string
  names?: string[]
  notAfter?: string
  /** From the issuer to what serves the certificate. */
  chain?: string[]
  /** What the apply would do, in order. */
  order?: string[]
  location?: { file: string; line: number }
  /** It is a risk of a renewal that this run does not carry out. */
  ofRenewal?: boolean
  waiver?: { reason: string; until: string; ended: boolean }
}

/** All that a report may know of a certificate. */
export interface CertificateFacts {
  address: string
  role: 'issuer' | 'store'
  names: string[]
  fingerprint: string | null
  status: 'valid' | 'due' | 'expired' | 'revoked' | 'planned' | 'unknown'
  critical: boolean
  notAfter: string | null
  renewAt: string | null
  /** The resource that it came from, where that is in this root. */
  issuer: string | null
  /** `renew` can reissue it. */
  renewable: boolean
  servedBy: string[]
}
