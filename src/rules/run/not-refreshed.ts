import type { Rule } from '../rule.js'

export const notRefreshed: Rule = {
  id: 'not-refreshed',
  severity: 'warn',
  summary: '`apply` planned with `-refresh=false` because an issuer could not be refreshed, so drift was not seen.',
  example: "A failed renewal left the Venafi platform's object in error, and every refresh fails on it.",
  fix: 'Bring the issuer back, then run `apply` again.',
}
