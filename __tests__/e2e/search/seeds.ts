import { beforeAll, expect, test } from '@jest/globals'
import { scratchDir } from '../../support/cleanup.js'
import { startVault } from '../../support/vault.js'
import { describeEachTool } from '../../support/with-tools.js'
import { accountOf } from './account.js'
import { choose } from './choices.js'
import { copyBundle } from './command.js'
import { runScenario } from './scenario.js'

export function describeSeeds(name: string, seeds: { terraform: number[]; tofu: number[] }) {
  describeEachTool(name, (tool) => {
    let bundle, vault
    beforeAll(() => void (bundle = copyBundle()))

    test.each(seeds[tool])('seed %d', async (seed) => {
      const choices = choose(seed)
      const issuer = choices.issuer === 'tls' ? undefined : (vault ??= await startVault())
      const result = await runScenario(choices, { dir: scratchDir(), tool, vault: issuer, bundle })
      expect(result.breaches.length > 0 ? accountOf({ seed, tool, choices }, result) : '').toBe('')
    })
  })
}
