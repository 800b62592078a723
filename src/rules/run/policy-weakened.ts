import type { Rule } from '../rule.js'

export const policyWeakened: Rule = {
  id: 'policy-weakened',
  severity: 'warn',
  summary:
    'A pull request changes certgate.yml so that less is checked, told or required, or deletes a listed root. It is still checked under the settings of its base, over the roots of both.',
  example: 'The pull request that replaces a CA also takes its root off `roots`, or lowers `thresholds.due`.',
  fix: 'If that is meant, merge it. To have it cover another change, merge it first in a pull request of its own.',
}
