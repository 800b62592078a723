import { codeList } from '../../base/text.js'
import type { CertificateResource } from '../../inventory/types.js'
import { findingOf } from '../draft.js'
import type { Finding } from '../finding.js'
import type { Rule } from '../rule.js'
import { named } from '../shared/wording.js'

export const leftOut: Rule = {
  id: 'left-out',
  severity: 'warn',
  severityNote: 'block where some of your other changes are skipped too, so that `apply` fails',
  summary: '`apply` cannot postpone a renewal, so it skips the certificate, its new key and what depends on them.',
  example: 'The last renewal gave a certificate that was rejected.',
  fix: 'Run `renew`, or bring the issuer back. The next `apply` applies the rest.',
}

export interface Skipped {
  certs: readonly CertificateResource[]
  /** Why they cannot be postponed. */
  why: string
  skipped: readonly string[]
  /** Those that have, or may have, other changes. */
  lost: readonly string[]
  /** `apply` would renew them first, and so skip nothing. */
  renewsFirst?: boolean
}

const FIX = 'Run `certgate renew`, or bring the issuer back. The next `certgate apply` applies the rest.'

export function skipFindings({ certs, why, skipped, lost, renewsFirst }: Skipped, fix = FIX): Finding[] {
  const fails = lost.length > 0 && !renewsFirst
  const result = renewsFirst
    ? `\`certgate apply\` renews it first, since your changes to ${codeList(lost)} depend on it.`
    : `Skipped with it: ${codeList(skipped, 10) || 'nothing'}.${fails ? ` So your changes to ${codeList(lost)} cannot be applied.` : ''}`
  return (certs.length > 0 ? certs : [undefined]).map((cert) =>
    findingOf(leftOut, {
      about: cert ?? '',
      severity: fails ? 'block' : 'warn',
      message: `The renewal of ${cert ? named(cert) : 'a certificate'} cannot be postponed: ${why} ${result}`,
      fix,
    }),
  )
}
