import { code } from '../base/text.js'
import type { Config } from '../config/schema.js'
import { parseConfig, policyFor } from '../config/settings.js'
import { findingOf } from '../rules/draft.js'
import type { Finding } from '../rules/finding.js'
import { waiverAdded } from '../rules/run/waiver-added.js'
import type { Run } from './run.js'

/**
 * A pull request cannot excuse itself: its waivers, ignored addresses and severities are those of its base commit.
 * Undefined where that cannot be read.
 */
export async function trustedConfig(run: Run): Promise<Config | undefined> {
  const { baseSha } = run.front.event
  const { config, configPath } = run.settings
  if (!baseSha) return config
  let trusted: Config | undefined
  if (!run.front.online) {
    if (Object.keys(config).length > 0)
      run.notes.push('No waiver holds, as the base commit cannot be read without `--github`.')
    return trusted
  }
  await run.optionally('No waiver holds, as the base commit could not be read.', async () => {
    const text = configPath.startsWith('..') ? undefined : await (await run.github()).readFile(configPath, baseSha)
    trusted = parseConfig(configPath, text ?? '')
  })
  return trusted
}

/** What the change adds that would silence a finding once it is merged. */
export function addedWaivers(proposed: Config, trusted: Config, path: string): Finding[] {
  const describe = (config: Config): { address: string; what: string }[] => {
    const { waivers, ignore, severities } = policyFor(config, path)
    return [
      ...waivers.map(({ rule, address, until, reason }) => ({
        address,
        what: `waives ${code(rule)} for ${code(address)} until ${until} (${code(reason)})`,
      })),
      ...ignore.map((address) => ({ address, what: `ignores ${code(address)}` })),
      ...Object.entries(severities)
        .filter(([, severity]) => severity !== 'block')
        .map(([rule, severity]) => ({ address: '', what: `sets ${code(rule)} to ${code(severity)}` })),
    ]
  }
  const known = new Set(describe(trusted).map(({ what }) => what))
  return describe(proposed)
    .filter(({ what }) => !known.has(what))
    .map(({ address, what }) =>
      findingOf(waiverAdded, {
        about: address,
        message: `This change ${what}. That holds only once it is merged.`,
        fix: 'Review it. To have it cover a change, merge it first in a pull request of its own.',
      }),
    )
}
