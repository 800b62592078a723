import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { startChild } from './child.js'
import type { Environment } from './environment.js'
import { tools } from './tools.js'

// By default it writes a line for each of its thousands of types, at every command.
const LOGS = ['SDK', 'SDK_FRAMEWORK', 'SDK_HELPER_SCHEMA', 'SDK_MUX', 'SDK_PROTO', 'PROVIDER_AWS']

/**
 * Starts the real aws provider once, and returns the variable that has Terraform use that process. Otherwise every
 * command hashes its 1.3 GB and starts it several times, which doubles the time of a test.
 */
export async function startAwsProvider(env: Environment): Promise<Environment> {
  const folder = join(tools.mirror, 'registry.terraform.io/hashicorp/aws')
  const binary = readdirSync(folder, { recursive: true, encoding: 'utf8' }).find((path) =>
    /terraform-provider/.test(path),
  )
  const quiet = Object.fromEntries(LOGS.map((name) => [`TF_LOG_${name}`, 'off']))
  const provider = startChild(join(folder, binary ?? ''), ['-debug'], { env: { ...quiet, ...env } })
  const [, TF_REATTACH_PROVIDERS] = await provider.waitFor(/TF_REATTACH_PROVIDERS='(.+)'/)
  return { TF_REATTACH_PROVIDERS }
}
