import type { Rule } from '../rule.js'

export const waiverAdded: Rule = {
  id: 'waiver-added',
  severity: 'warn',
  summary:
    'A pull request cannot excuse itself. The waivers, ignored addresses and severities that count are those of its base commit.',
  example: 'The pull request that replaces a CA also waives `trust-root-replaced`.',
  fix: 'Merge the waiver first, in a pull request of its own.',
}
