import { unique } from '../base/collections.js'
import { variablesOf } from '../estate/lookups.js'
import { followsItsCa } from '../inventory/authorities.js'
import { certificatePaths } from '../inventory/changes.js'
import type { Journal } from '../inventory/journal.js'
import { realDifferences } from '../inventory/select.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf, instanceKeys } from '../plan/address.js'
import { actionOf, attributeOf, differencesAt, type Difference } from '../plan/changes.js'
import type { Inputs } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'
import { allTexts, overlaps } from '../plan/values.js'
import type { ResourceType } from '../providers/types.js'
import { mayHoldCertificate } from '../x509/payload.js'
import { compareByValue, differsOnlyInTime, hasTrace, isMadeAsBefore, tracesOf } from './by-value.js'
import { type Reach } from './reach.js'
import { inherited, reason, sum, worst, type Change, type Reason } from './reason.js'
import { asRecorded, changes, sourcesOf, valueOf, type Source } from './sources.js'

export interface Question {
  /** The certificates that the plan renews. */
  renewing?: readonly string[]
  /** The certificates that were issued earlier. */
  issued?: readonly string[]
  /** Its entries with marks are the certificates of other roots. */
  journal?: Journal
  /** A plan of the whole root, where this one leaves certificates out. */
  full?: Snapshot
  /** Data sources that give another answer each time. */
  volatile?: ReadonlySet<string>
  /** Where something other than this plan knows better. */
  correct?: (change: Change) => Change
}

export interface Inquiry extends Question {
  snapshot: Snapshot
  /** By the id of each certificate that is renewed, of each timer that asks for it, and of its new key. */
  origins: Map<string, string[]>
  reach: Reach
  explain: (resource: Resource) => Change
  /** The new keys that no resource makes, which only their values show the way of. */
  givenKeys: () => { certificate: string; texts: string[] }[]
  isInUse: (text: string) => boolean
  /** Whether some change of the plan shows a new value of this variable. */
  hasChanged: (variable: string) => boolean
}

const NEW_EACH_APPLY = ['timestamp', 'uuid', 'bcrypt']

/** The differences in what the configuration sets, as opposed to what the provider computes, fills in or trims. */
export function argumentChanges(resource: Resource, snapshot: Snapshot): Difference[] {
  const recorded = asRecorded(resource)
  if (!recorded.before) return []
  const isUpdate = actionOf(resource) === 'update'
  return realDifferences(recorded, snapshot).filter(({ path, unknown, before, after }) => {
    const isSet = snapshot.graph.isSet(resource.block, attributeOf(path))
    if (unknown || isUpdate) return isSet || !unknown
    if (typeof before === 'string' && typeof after === 'string' && before.trim() === after.trim()) return false
    return isSet || (resource.change?.forcedBy.some((forced) => overlaps(forced, path)) ?? false)
  })
}

export function changingSources(resource: Resource, inputs: Inputs, snapshot: Snapshot, narrow = true): Source[] {
  return sourcesOf(resource, inputs, snapshot, narrow).filter((one) => one.resource !== resource && changes(one))
}

/**
 * Whether a resource changes only because a data source is not read until the apply, though nothing that this one is made
 * of changes. Terraform puts off the read while any instance of a resource that it refers to has a change.
 */
export function onlyAwaitsRead(resource: Resource, snapshot: Snapshot): boolean {
  const { graph } = snapshot
  const isIdle = ({ resource: source }: Source): boolean =>
    source.mode === 'data' && changingSources(source, graph.waitsFor(source.block), snapshot).length === 0
  const differences = argumentChanges(resource, snapshot)
  return (
    differences.length > 0 &&
    differences.every(({ path, unknown }) => {
      const sources = changingSources(resource, graph.inputsOf(resource.block, path), snapshot)
      return unknown && sources.length > 0 && sources.every(isIdle)
    })
  )
}

/** Two unknown values are not equal: one may hide a new constant or variable. */
export function explainUnknown(resource: Resource, { path, before }: Difference, inquiry: Inquiry): Reason {
  const { snapshot, renewing = [], reach } = inquiry
  const inputs = snapshot.graph.inputsOf(resource.block, path)
  const likely = changingSources(resource, inputs, snapshot)
  const sources = likely.length > 0 ? likely : changingSources(resource, inputs, snapshot, false)
  const recurs = inputs.expressions.some(({ functions }) => functions.some((name) => NEW_EACH_APPLY.includes(name)))
  // The provider computes this part of a block, and no value flows into it.
  if (sources.length === 0 && !recurs && !inputs.incomplete) return reason([], 'nothing')
  const above = inputs.incomplete ? snapshot.graph.above([resource.block]) : new Set()
  const found = sum([
    ...sources.map((one) => inherited(inquiry.explain(one.resource))),
    reason(
      renewing.filter((address) => above.has(blockOf(address))),
      recurs ? 'recurring' : 'nothing',
    ),
    reason(reach(resource, [inputs]).certificates, 'nothing'),
  ])
  const same = isMadeAsBefore(before, inputs, {
    variables: inputs.variables.map((name) => variablesOf(snapshot.plan)[name]),
    oldValues: sourcesOf(resource, inputs, snapshot).map((one) => valueOf(one, 'before')),
    keys: instanceKeys(resource.address),
  })
  // What recurs is unknown in every plan, so a doubt about it could never be settled.
  const hidden = same === 'no' ? 'release' : same === 'yes' || found.other === 'recurring' ? 'nothing' : 'unknown'
  return reason(found.certificates, worst([found.other, hidden]), path)
}

export function explainKnown(resource: Resource, difference: Difference, inquiry: Inquiry): Reason {
  const { snapshot, volatile, issued = [] } = inquiry
  const { path } = difference
  const inputs = snapshot.graph.inputsOf(resource.block, path)
  const reached = inquiry.reach(resource, [inputs])
  const keys = inquiry
    .givenKeys()
    .filter(({ texts }) => texts.length > 0 && hasTrace(difference.after, tracesOf(texts)))
  const certificates = unique([...reached.certificates, ...keys.map(({ certificate }) => certificate)])
  const values = [...reached.values, ...keys.map(({ texts }) => texts)]
  const shown = certificates.length > 0 ? compareByValue(difference, tracesOf(values), inquiry.isInUse) : 'same'
  // A short value, such as the version of a secret, shows only where it is all of the argument.
  const isWhole =
    shown === 'hidden' &&
    inquiry.journal?.some(({ marks }) => marks) &&
    values.some(
      (value) => (typeof value === 'string' || typeof value === 'number') && String(value) === String(difference.after),
    )
  if (shown === 'only' || isWhole) return { ...reason(certificates, 'nothing'), behind: 'yes' }

  // The links between stores and bindings also know ids and versions, and keystores that are not text.
  const cert = snapshot.byAddress.get(resource.address)
  // The old CA would count as in use, since this very argument has it.
  if (cert?.spec.chain?.includes(path) && certificates.length > 0 && followsItsCa(cert))
    return { ...reason(certificates, 'nothing'), behind: 'yes' }
  const stale = cert?.sources.filter((link) => link.stale).map(({ source }) => source.resource.address) ?? []
  const paths = cert ? linkedPaths(cert.spec, difference) : []
  const linked = unique([...certificates, ...stale.filter((address) => issued.includes(address))])
  if (stale.length > 0 && linked.length > 0 && differencesAt(resource, paths).some((one) => one.path === path)) {
    const isText = allTexts([difference.before, difference.after]).some((text) => text.includes('-----BEGIN '))
    return { ...reason(linked, shown === 'more' && isText ? 'release' : 'nothing', path), behind: 'yes' }
  }
  const usesTime = inputs.expressions.some(({ functions }) => functions.includes('plantimestamp'))
  if ((usesTime && differsOnlyInTime(difference)) || inputs.targets.some(({ block }) => volatile?.has(block)))
    return reason(certificates, 'recurring')
  // Another item of the same list may show that it has the certificate already.
  const argument = asRecorded(resource).before?.[attributeOf(path)]
  const hasAll = shown === 'hidden' && values.every((value) => hasTrace(argument, tracesOf([value])))
  if (shown === 'same' || hasAll) return reason([], 'release', path)
  return { ...reason(certificates, shown === 'more' ? 'release' : 'unknown', path), behind: 'maybe' }
}

/** A map that can hold anything may have the release's values beside the certificate. */
function linkedPaths(spec: ResourceType, { before, after }: Difference): string[] {
  if (spec.optional && !allTexts([before, after]).some(mayHoldCertificate)) return spec.references ?? []
  return [...certificatePaths(spec), ...(spec.key ?? []), ...(spec.revision ?? [])]
}
