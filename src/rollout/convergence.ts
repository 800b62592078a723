import { code, codeList } from '../base/text.js'
import type { Snapshot } from '../inventory/types.js'
import { actionOf, attributeOf, changedPaths, isCreated } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import { findingOf } from '../rules/judge.js'
import { notConverging as notConvergingRule } from '../rules/run/not-converging.js'
import { realDifferences } from './hold.js'

/** Whether a fresh plan wants again what an applied one did. */
export function cameBack(fresh: Resource, applied: readonly Snapshot[]): boolean {
  return applied.some((snapshot) => {
    const earlier = snapshot.plan.byId.get(fresh.id)
    if (!earlier?.change || actionOf(earlier) === 'no-op') return false
    if (isCreated(fresh) && actionOf(fresh) === 'create') return isCreated(earlier)
    const wanted = realDifferences(fresh, snapshot).filter(({ unknown }) => !unknown)
    const before = realDifferences(earlier, snapshot)
    // A consumer that lags wants a new value on the same path; one that does not converge wants the same one.
    const repeated = wanted.some(({ path, after }) =>
      before.some((one) => one.path === path && (one.unknown || JSON.stringify(one.after) === JSON.stringify(after))),
    )
    return wanted.length > 0 ? repeated : isCreated(earlier) === isCreated(fresh)
  })
}

export function notConverging(resource: Resource, snapshot: Snapshot): Finding {
  const forcing = resource.change?.forcedBy.length ? resource.change.forcedBy : changedPaths(resource)
  const what =
    actionOf(resource) === 'create'
      ? 'wants to create it again'
      : `changes ${codeList(forcing.map(attributeOf)) || 'it'} again`
  return findingOf(notConvergingRule, {
    about: snapshot.byAddress.get(resource.address) ?? resource.address,
    message: `${code(resource.address)} was applied, but a fresh plan ${what}. The change did not take, or something undoes it.`,
    fix: 'Find what sets it back: a service default, another tool, or a provider fault. Match the configuration to it, upgrade the provider, or use `ignore_changes`.',
  })
}
