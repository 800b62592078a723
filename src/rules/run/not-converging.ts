import type { Rule } from '../rule.js'

export const notConverging: Rule = {
  id: 'not-converging',
  severity: 'block',
  summary: 'A change is back in a fresh plan after it was applied, so it did not take.',
  example: 'A service resets an attribute after each import.',
  fix: 'Match the configuration to the service, upgrade the provider, or use `ignore_changes`.',
}
