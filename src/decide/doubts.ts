import { exists } from '../inventory/changes.js'
import { carriesCertificate } from '../inventory/resources.js'
import { realChanges } from '../inventory/select.js'
import type { Snapshot } from '../inventory/types.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import { mayBeBehind } from '../rules/state/not-deployed.js'
import { doesNotExist } from '../rules/state/rotation-incomplete.js'
import { changesBehind } from './interrupted.js'
import { sourcesOf } from './sources.js'

/** What in a normal plan keeps certgate from saying that everything has the current certificate. */
export function doubtsIn(planned: Snapshot): Finding[] {
  // A lost resource and a new one look alike, so creating it is left to `apply`.
  const missing = realChanges(planned).filter((one) => !one.before && !one.recorded && takesCertificate(one, planned))
  return [
    ...olderValuesIn(planned),
    ...missing.map(({ address }) => doesNotExist(planned.byAddress.get(address) ?? address)),
  ]
}

/** For what the links between certificates do not show: digests, serial numbers and encodings. */
export function olderValuesIn(planned: Snapshot): Finding[] {
  return changesBehind(planned)
    .filter(({ resource }) => !planned.byAddress.get(resource.address)?.sources.some(({ stale }) => stale))
    .map(({ resource, certificates, behind }) => mayBeBehind(resource.address, certificates, behind === 'yes'))
}

function takesCertificate(user: Resource, snapshot: Snapshot): boolean {
  const { byAddress, graph } = snapshot
  const cert = byAddress.get(user.address)
  if (cert) return cert.sources.some(({ source }) => exists(source))
  return graph
    .allInputsOf(user.block)
    .flatMap((inputs) => sourcesOf(user, inputs, snapshot))
    .some(({ resource, attribute }) => {
      const source = byAddress.get(resource.address)
      return (
        source?.spec.role === 'issuer' &&
        exists(source) &&
        !source.spec.ids &&
        carriesCertificate(source.spec, attribute)
      )
    })
}
