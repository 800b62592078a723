import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PROJECT_ROOT } from './tools.js'

/** A recording from `fixtures/issuer-plans`, and the time at which it was made. */
export function issuerPlan(name: string): { text: string; now: number } {
  const text = readFileSync(join(PROJECT_ROOT, '__tests__/fixtures/issuer-plans', `${name}.json`), 'utf8')
  return { text, now: Date.parse((JSON.parse(text) as { timestamp: string }).timestamp) }
}
