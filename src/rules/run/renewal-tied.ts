import type { Rule } from '../rule.js'

export const renewalTied: Rule = {
  id: 'renewal-tied',
  severity: 'block',
  summary: 'The renewal cannot be applied without an unrelated change.',
  example: 'The listener that takes the new certificate also has a new port waiting.',
  fix: 'Run `apply` first, which ships that change with the renewal held.',
}
