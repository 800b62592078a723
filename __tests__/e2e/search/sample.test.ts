import { beforeAll, expect, test } from '@jest/globals'
import { scratchDir } from '../../support/cleanup.js'
import { startVault } from '../../support/vault.js'
import { describeEachTool } from '../../support/with-tools.js'
import { accountOf } from './account.js'
import { choose } from './choices.js'
import { copyBundle } from './command.js'
import { runScenario } from './scenario.js'

// Picked so that each kind of fault occurs, and estates of two and three roots. For more: npm run search -- 100
const SEEDS = { terraform: [7, 12, 14, 23, 33, 99, 109, 112, 274, 7102, 9176, 9199], tofu: [32, 35, 103] }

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
