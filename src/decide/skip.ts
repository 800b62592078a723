import { unique } from '../base/collections.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { differencesAt, isChanging } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import { REQUESTS } from '../providers/registry.js'
import { explainChanges, isFileOnRunner } from './causes.js'
import { halfReplaced, keyUsersOf, outputsBelow, withheldOutputs } from './key-change.js'
import { rejectedWithNewNames } from './new-certificate.js'
import { isMadeDifferently } from './outputs.js'
import { type Change } from './reason.js'
import { sourcesOf } from './sources.js'
import { isOmitted, omitting, type Omission } from './targets.js'
import type { Baseline } from './unrelated-changes.js'

/** The blocks to skip for these certificates: theirs, and their keys' where a new key would go out without them. */
export function blocksToSkip(certs: readonly CertificateResource[], snapshot: Snapshot): string[] {
  const keys = unique(certs.flatMap(({ resource, spec }) => keysOf(resource, [spec.key, spec.request], snapshot)))
  // An earlier apply may have made the new key, and failed at the certificate.
  const onTheirWay = explainChanges(snapshot, { issued: keys.map(({ address }) => address) })
    .filter(({ behind }) => behind)
    .flatMap(({ certificates }) => certificates)
  const moving = keys.filter((key) => isChanging(key) || onTheirWay.includes(key.address))
  const waiting = halfReplaced(snapshot.journal, snapshot)
    .filter(({ address }) => certs.some(({ resource }) => resource.address === address))
    .flatMap((entry) => [entry.newKey.address ?? [], ...keyUsersOf(entry, snapshot)].flat())
  return unique([
    ...certs.map(({ resource }) => resource.block),
    ...moving.map(({ block }) => block),
    ...waiting.map(blockOf),
  ])
}

/**
 * Less to skip than `blocks` and all below them, where the state still has the old pair in every resource that uses it:
 * only what takes a value from those blocks. What merely names such a resource, or comes after it, reads the state.
 */
export function takersOmitted(blocks: readonly string[], alone: readonly string[], snapshot: Snapshot): Omission {
  const skipped = snapshot.plan.resources.filter(({ block }) => blocks.includes(block))
  const issued = unique(skipped.map(({ address }) => address))
  const takers = explainChanges(snapshot, { issued, renewing: issued })
    .filter(({ certificates }) => certificates.length > 0)
    .map(({ resource }) => resource)
  // Destroying one would take along what depended on it.
  const deposed = snapshot.plan.resources.filter((one) => one.deposed && snapshot.graph.above(blocks).has(one.block))
  const all = [...skipped, ...takers, ...deposed]
  const missing = all.filter(({ mode, before }) => mode === 'managed' && !before).map(({ block }) => block)
  return omitting(snapshot, [...alone, ...all.map(({ address }) => address)], unique(missing))
}

/** Whether the plan would record an output that is made of something in these blocks, such as a key without its certificate. */
export function recordsOutputOf(blocks: readonly string[], snapshot: Snapshot): boolean {
  return outputsBelow(blocks, snapshot).some((name) => snapshot.plan.changedOutputs.includes(name))
}

/** The keys of the root that a plan issues this certificate for, where it changes the certificate's key or request. */
export function newKeysOf({ resource, spec }: CertificateResource, snapshot: Snapshot): Resource[] {
  const isChanged = differencesAt(resource, [...(spec.key ?? []), ...(spec.request ?? [])]).length > 0
  return isChanged ? keysOf(resource, [spec.key, spec.request], snapshot) : []
}

export function keysOf(user: Resource, paths: readonly (string[] | undefined)[], snapshot: Snapshot): Resource[] {
  return paths
    .flatMap((some) => some ?? [])
    .flatMap((path) => sourcesOf(user, snapshot.graph.inputsOf(user.block, path), snapshot))
    .flatMap(({ resource }) => {
      const request = REQUESTS.get(resource.type)
      return request ? keysOf(resource, [request.key], snapshot) : [resource]
    })
}

export interface Loss {
  /** All that a plain apply would change, and this plan does not. */
  skipped: string[]
  /** Those that have a change of the release's, or are not proved to have none. */
  lost: string[]
}

/** What `planned` lacks of `full`, whose `changes` are explained. */
export function lossOf(
  planned: Snapshot | undefined,
  omission: Omission,
  { full, changes, baseline }: { full: Snapshot; changes: readonly Change[]; baseline?: Baseline },
): Loss {
  const isMissing = (resource: Resource): boolean => !planned || isOmitted(resource, omission)
  const missing = [...changes, ...(baseline?.changes.values() ?? [])].filter(({ resource }) => isMissing(resource))
  const isUnseen = (resource: Resource): boolean =>
    resource.mode === 'managed' && !resource.change && (!baseline || isOmitted(resource, baseline.omission))
  const unseen = full.plan.errored ? full.plan.resources.filter((one) => isMissing(one) && isUnseen(one)) : []
  const blocks = new Set(full.plan.resources.map(({ block }) => block))
  const unreached = [...full.configuration.blocks.values()].filter(
    ({ address, mode }) =>
      full.plan.errored && !baseline && mode === 'managed' && !blocks.has(address) && omission.blocks.has(address),
  )
  const unknown = [...unseen, ...unreached].map(({ address }) => address)
  // A step that runs in every apply may be what delivers the release.
  const own = missing.filter(
    ({ resource, other }) =>
      other !== 'nothing' && !(other === 'recurring' && (resource.deposed ?? isFileOnRunner(resource))),
  )
  // Neither changes an object, but the release is not out until the state has them. Any plan takes every move along.
  const unrecorded = full.plan.resources.filter((one) =>
    one.change?.importing ? isMissing(one) : one.change?.movedFrom && !planned,
  )
  const withheld = withheldOutputs(full.journal)
  const outputs = ownOutputs(full, baseline)
    .filter((name) => !planned?.plan.changedOutputs.includes(name))
    .filter((name) => !withheld.includes(name) || isMadeDifferently(name, full))
  return {
    skipped: unique([...missing.map(({ resource }) => resource.address), ...unknown]),
    lost: unique([
      ...own.map(({ resource }) => resource.address),
      ...unknown,
      ...unrecorded.map(({ address }) => address),
      ...rejectedWithNewNames(full),
      ...outputs.map((name) => `output.${name}`),
    ]),
  }
}

function ownOutputs({ plan, graph }: Snapshot, baseline: Baseline | undefined): string[] {
  const isOwn = (name: string): boolean => {
    const { targets, variables, expressions, incomplete } = graph.inputsOfOutput(name)
    // No targeted plan has an output that depends on no resource.
    if (targets.length === 0 || !plan.unknownOutputs.includes(name)) return true
    const isWhole = baseline && !targets.some(({ block }) => baseline.omission.blocks.has(block))
    return (
      !isWhole &&
      (incomplete || variables.length > 0 || expressions.some(({ literals }) => /\w/.test(literals.join(''))))
    )
  }
  const pure = (name: string): boolean => graph.inputsOfOutput(name).targets.length === 0
  const inFull = plan.changedOutputs.filter((name) => isOwn(name) && (!baseline || pure(name)))
  return unique([...inFull, ...(baseline?.snapshot.plan.changedOutputs ?? [])])
}
