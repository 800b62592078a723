import { unique } from '../base/collections.js'
import { isRevision, type Journal, type Owed } from '../inventory/journal.js'
import type { Snapshot } from '../inventory/types.js'
import { actionOf, attributeOf, changedPaths, differencesAt, isCreated } from '../plan/changes.js'
import type { Plan, Resource } from '../plan/types.js'

// Many providers save the new arguments of an update that failed. A refresh corrects only those that it reads back.

/** Of the resources that an apply failed on, those that it was updating. An issuer's own state says what it has. */
export function failedUpdates({ plan, byAddress }: Snapshot, failed: ReadonlySet<string>): Resource[] {
  return [...failed]
    .flatMap((address) => plan.byId.get(address) ?? [])
    .filter((one) => actionOf(one) === 'update' && byAddress.get(one.address)?.spec.role !== 'issuer')
}

/** A state that has not been refreshed since, with those resources as they were before. */
export function withoutFailedUpdates(state: Plan, failed: ReadonlyMap<string, Resource>): Plan {
  const resources = state.resources.map((one) => ({ ...one, before: failed.get(one.id)?.before ?? one.before }))
  return { ...state, resources, byId: new Map(resources.map((one) => [one.id, one])) }
}

/** The journal after an apply: a certificate that a failed update was to send is unsent until another update sends it. */
export function withUnsent(
  journal: Journal,
  planned: Snapshot,
  { done, failed }: { done: readonly Resource[]; failed: readonly Resource[] },
): Journal {
  const noted = ({ unsent: earlier = [], ...owed }: Owed): Owed => {
    const [sent, refused] = [done, failed].map((some) => some.find(({ id }) => id === owed.address))
    const unsent = unique([
      ...earlier.filter((name) => !sent || !sends(sent, name)),
      ...(refused ? sendingArguments(refused, planned) : []),
    ])
    return unsent.length > 0 ? { ...owed, unsent } : owed
  }
  return journal.map((entry) => ({ ...entry, owed: entry.owed.map(noted) }))
}

/** A write-only value goes only with a change of its version. */
function sends(resource: Resource, argument: string): boolean {
  return isCreated(resource) || !isRevision(argument) || changedPaths(resource).includes(argument)
}

function sendingArguments(resource: Resource, { byAddress }: Snapshot): string[] {
  const spec = byAddress.get(resource.address)?.spec
  // Where the service reports its own expiry, every plan shows whether it took the upload.
  const uploads = spec?.input && !spec.expiryIsLive ? differencesAt(resource, spec.input) : []
  return [...changedPaths(resource).filter(isRevision), ...uploads.map(({ path }) => attributeOf(path))]
}
