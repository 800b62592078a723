import { beforeAll, expect, test } from '@jest/globals'
import { scratchDir } from '../../support/cleanup.js'
import { startVault } from '../../support/vault.js'
import { describeEachTool } from '../../support/with-tools.js'
import { accountOf } from './account.js'
import { choose } from './choices.js'
import { copyBundle } from './command.js'
import { runScenario } from './scenario.js'

// A few kinds of fault, an estate, and seeds that once showed a breach. For more: npm run search -- 100
const SEEDS = { terraform: [33, 274, 7102, 9176, 9199, 12006, 12127, 13034, 13070, 13098], tofu: [32] }

describeEachTool('a generated root keeps the promises', (tool) => {
  let bundle, vault
  beforeAll(() => void (bundle = copyBundle()))

  test.each(SEEDS[tool])('seed %d', async (seed) => {
    const choices = choose(seed)
    const issuer = choices.issuer === 'tls' ? undefined : (vault ??= await startVault())
    const result = await runScenario(choices, { dir: scratchDir(), tool, vault: issuer, bundle })
    expect(result.breaches.length > 0 ? accountOf({ seed, tool, choices }, result) : '').toBe('')
  })
})
