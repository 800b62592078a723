import type { Rule } from '../rule.js'

export const leftOut: Rule = {
  id: 'left-out',
  severity: 'warn',
  summary: '`apply` could not hold a renewal, so it left out the certificate and what depends on it.',
  example: "The issuer's provider cannot be reached.",
  fix: 'Run `renew`, or bring the issuer back. The next `apply` ships the rest.',
}
