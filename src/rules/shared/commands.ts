// What to run. Whoever gives certgate a plan also applies it, and has no `certgate renew` or `certgate apply`.
import { groupBy, unique } from '../../base/collections.js'
import { code, shellWord } from '../../base/text.js'
import type { RootFacts } from '../../estate/facts.js'
import type { Context } from '../rule.js'

type Applier = Pick<Context, 'hasOwnPlan'>

export function planFlag(name: 'replace' | 'target', address: string): string {
  return code(`-${name}=${shellWord(address)}`)
}

/** After a command that is to select no root. */
export const FOR_ALL_ROOTS = ' for all roots at once, with no `--working-directory`'

export type Selectable = Pick<RootFacts, 'path' | 'environment' | 'workspace'>

/** For other roots than the finding's own. One command selects one workspace or environment. */
export function commandIn(roots: readonly Selectable[], name: 'apply' | 'renew'): string {
  const selections = groupBy(roots, ({ environment, workspace }) =>
    environment ? ` --environment ${shellWord(environment)}` : workspace ? ` --workspace ${shellWord(workspace)}` : '',
  )
  return Array.from(selections, ([state, all]) => {
    const folders = unique(all.map(({ path }) => ` --working-directory ${shellWord(path)}`))
    return code(`certgate ${name}${folders.slice(0, 10).join('')}${state}`)
  }).join(' and ')
}

/** "run `certgate apply`" */
export function toApply({ hasOwnPlan }: Applier): string {
  return hasOwnPlan ? 'apply' : 'run `certgate apply`'
}

/** For a new certificate that exists, and is not yet everywhere. */
export function toDeploy({ hasOwnPlan }: Applier): string {
  return hasOwnPlan ? 'Plan and apply the whole root, without `-target`.' : 'Run `certgate renew`.'
}

/** For a certificate that is due. */
export function toRenew(address: string, { hasOwnPlan }: Applier): string {
  return hasOwnPlan
    ? `Check and apply a plan that renews the certificate. If the plan does not, add ${planFlag('replace', address)}.`
    : 'Run `certgate renew`.'
}

/** For one that is not due: "run `certgate renew --certificates ...`" */
export function toReissue(address: string, { hasOwnPlan }: Applier): string {
  return hasOwnPlan
    ? `check and apply a plan with ${planFlag('replace', address)}`
    : `run ${code(`certgate renew --certificates ${shellWord(address)}`)}`
}
