import { code } from '../base/text.js'
import { downstream, exists } from '../inventory/transition.js'
import type { Inventory } from '../inventory/types.js'
import type { Finding } from '../rules/finding.js'
import { findingOf } from '../rules/judge.js'
import { holdersAt } from './hold.js'

/** In a plan under review a pinned version is `consumer-lags`. After a renewal, it means that the work is not done. */
export function pinnedBehind(deployed: ReadonlySet<string>, state: Inventory): Finding[] {
  const consumers = holdersAt([...deployed], state).flatMap(downstream)
  return consumers
    .filter(({ sources }) => sources.some(({ stale, pinned }) => stale && pinned))
    .map((holder) =>
      findingOf('not-deployed', {
        about: holder,
        message: `${code(holder.resource.address)} is still pinned to the old version of the certificate.`,
        fix: holder.spec.unpin ?? 'Point it at the new version, and run `apply`.',
      }),
    )
}

/** A lost binding and a new one look alike here, so creating it is left to `apply`. */
export function missingBindings({ holders }: Inventory): Finding[] {
  return holders
    .filter((holder) => !exists(holder) && holder.sources.some(({ source }) => exists(source)))
    .map((holder) =>
      findingOf('rotation-incomplete', {
        about: holder,
        message: `${code(holder.resource.address)} is configured but does not exist. If it is not new, a failed renewal has left it unbound.`,
        fix: 'Run `apply`, which creates it.',
      }),
    )
}
