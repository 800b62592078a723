export type Severity = 'block' | 'warn' | 'notice'

export type RuleId =
  | 'certificate-due'
  | 'certificate-expired'
  | 'certificate-unreadable'
  | 'condition-failed'
  | 'condition-unknown'
  | 'never-renews'
  | 'window-unworkable'
  | 'not-deployed'
  | 'rotation-incomplete'
  | 'chain-expires-first'
  | 'staging-certificate'
  | 'plan-partial'
  | 'plan-errored'
  | 'mock-outputs'
  | 'unbind-before-issue'
  | 'delete-in-use'
  | 'name-collision'
  | 'revoke-while-served'
  | 'provisioning-gap'
  | 'needless-replacement'
  | 'trust-root-replaced'
  | 'key-missing'
  | 'key-mismatch'
  | 'chain-broken'
  | 'silent-no-op'
  | 'names-dropped'
  | 'name-not-covered'
  | 'certificate-refused'
  | 'validation-removed'
  | 'binding-removed'
  | 'users-unknown'
  | 'binding-gap'
  | 'consumer-lags'
  | 'slow-rollout'
  | 'no-longer-watched'
  | 'not-converging'
  | 'renewal-tied'
  | 'left-out'
  | 'backend-overridden'
  | 'waiver-added'
  | 'not-refreshed'
  | 'output-in-use'
  | 'root-unread'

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
