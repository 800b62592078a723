import type { Rule } from '../rule.js'

export const renewalRequested: Rule = {
  id: 'renewal-requested',
  severity: 'warn',
  severityNote: 'A notice where the certificate is due and the pull request is the one that certgate opened for it.',
  summary:
    'A pull request adds a renewal request. Merging it approves the renewal of that certificate, now or when it falls due.',
  example: 'A change to a listener also adds a file under `.github/certgate/renewals`.',
  fix: 'If the renewal should be approved, merge it. Otherwise take the request out.',
}
