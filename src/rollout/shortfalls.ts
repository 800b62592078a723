import { code } from '../base/text.js'
import { downstream, exists } from '../inventory/changes.js'
import type { Snapshot } from '../inventory/types.js'
import type { Finding } from '../rules/finding.js'
import { findingOf } from '../rules/judge.js'
import { rotationIncomplete } from '../rules/state/rotation-incomplete.js'
import { notDeployed } from '../rules/state/not-deployed.js'
import { certsAt } from './hold.js'

/** In a plan under review a pinned version is `consumer-lags`. After a renewal, it means that the work is not done. */
export function pinnedBehind(deployed: ReadonlySet<string>, state: Snapshot): Finding[] {
  const consumers = certsAt([...deployed], state).flatMap(downstream)
  return consumers
    .filter(({ sources }) => sources.some(({ stale, pinned }) => stale && pinned))
    .map((cert) =>
      findingOf(notDeployed, {
        about: cert,
        message: `${code(cert.resource.address)} is still pinned to the old version of the certificate.`,
        fix: cert.spec.unpin ?? 'Point it at the new version, and run `apply`.',
      }),
    )
}

/** A lost binding and a new one look alike here, so creating it is left to `apply`. */
export function missingBindings({ certs }: Snapshot): Finding[] {
  return certs
    .filter((cert) => !exists(cert) && cert.sources.some(({ source }) => exists(source)))
    .map((cert) =>
      findingOf(rotationIncomplete, {
        about: cert,
        message: `${code(cert.resource.address)} is configured but does not exist. If it is not new, a failed renewal has left it unbound.`,
        fix: 'Run `apply`, which creates it.',
      }),
    )
}
