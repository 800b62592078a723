import { lazy, remembered, unique } from '../base/collections.js'
import { REMOTE_STATE, variablesOf } from '../estate/lookups.js'
import { textsIn } from '../estate/marks.js'
import { isIssuing } from '../inventory/changes.js'
import { awaitingNewKey, type Journal } from '../inventory/journal.js'
import { addressesOf, certsAt, onlySteers, realChanges } from '../inventory/select.js'
import { timersOf } from '../inventory/timers.js'
import type { Snapshot } from '../inventory/types.js'
import { actionOf, isCreated, isReplaced } from '../plan/changes.js'
import type { Inputs } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { listingsOf } from '../providers/registry.js'
import {
  argumentChanges,
  changingSources,
  explainKnown,
  explainUnknown,
  type Inquiry,
  type Question,
} from './argument-causes.js'
import { tracesOf } from './by-value.js'
import { changedValues } from './changed-values.js'
import { givenKeys } from './key-change.js'
import { reachOf } from './reach.js'
import { inherited, reason, sum, worst, type Change, type Other, type Reason } from './reason.js'
import { changes, sourcesOf } from './sources.js'

/** Follows each change of a plan back through the graph, argument by argument. */
export function explainChanges(snapshot: Snapshot, question: Question): Change[] {
  const origins = new Map<string, string[]>()
  for (const cert of question.renewing?.flatMap((address) => snapshot.byAddress.get(address) ?? []) ?? []) {
    const key = question.journal?.find(({ address }) => address === cert.resource.address)?.newKey?.address
    for (const id of [cert.resource.id, ...timersOf(cert, snapshot).map((timer) => timer.id), ...(key ? [key] : [])])
      remembered(origins, id, () => []).push(cert.resource.address)
  }
  const answers = new Map<string, Change>()
  const inUse = lazy(() => new Set(tracesInUse(snapshot, question.journal ?? [])))
  const changed = lazy(() => changedValues(realChanges(snapshot), snapshot))
  const inquiry: Inquiry = {
    ...question,
    snapshot,
    origins,
    reach: reachOf(question.issued ?? [], snapshot, question.journal),
    explain: (resource) =>
      remembered(answers, resource.id, () => {
        const change = { resource, ...explain(resource, inquiry) }
        return question.correct?.(change) ?? change
      }),
    givenKeys: lazy(() => givenKeys(question.journal ?? [], question.full ?? snapshot)),
    isInUse: (text) => inUse().has(text),
    hasChanged: (variable) => changed().has(variable),
  }
  return realChanges(snapshot).map(inquiry.explain)
}

function explain(resource: Resource, inquiry: Inquiry): Reason {
  const { snapshot, origins, issued = [] } = inquiry
  const { graph, byAddress } = snapshot
  const origin = origins.get(resource.id)
  if (resource.mode === 'data') return explainRead(resource, inquiry)
  if (onlySteers(resource, snapshot)) return reason(origin ?? [], origin ? 'nothing' : 'recurring')
  if (origin && !resource.before) return reason(origin, 'nothing')

  const all = graph.allInputsOf(resource.block)
  // Whatever is made anew is made of the certificate of that moment, by its provisioners too.
  const madeOf =
    isCreated(resource) || resource.deposed
      ? [
          ...feeding(resource, all, inquiry).flatMap((one) => one.certificates),
          ...inquiry.reach(resource, all).certificates,
        ]
      : []
  const itself = issued.includes(resource.address) && (resource.deposed ?? resource.tainted) ? [resource.address] : []
  const found = sum([
    reason([...(origin ?? []), ...madeOf, ...itself], 'nothing'),
    ...argumentChanges(resource, snapshot).map((one) =>
      one.unknown ? explainUnknown(resource, one, inquiry) : explainKnown(resource, one, inquiry),
    ),
    ...(isReplaced(resource) ? feeding(resource, [graph.inputsOfMeta(resource.block, 'triggers')], inquiry) : []),
  ])
  const cert = byAddress.get(resource.id)
  // A leaf that is signed anew for its CA is a renewal of its own too.
  if (cert && isIssuing(cert) && madeOf.length > 0)
    found.certificates = unique([...found.certificates, resource.address])
  return { ...found, other: worst([found.other, byAction(resource, found, inquiry)]) }
}

/** Terraform puts off a read for a change anywhere above it, even for the update that postpones a renewal. */
function explainRead(resource: Resource, inquiry: Inquiry): Reason {
  const { snapshot, renewing = [] } = inquiry
  // It may take only the name of a secret or a file, and read what is in it.
  const direct = sourcesOf(resource, snapshot.graph.waitsFor(resource.block), snapshot)
    .map((source) => source.resource)
    .filter((one) => one !== resource && changes({ resource: one, attribute: '' }))
  if (direct.length > 0) return sum(direct.map((one) => inherited(inquiry.explain(one))))
  const above = snapshot.graph.above([resource.block])
  const steered = certsAt(renewing, snapshot).filter(
    (cert) => above.has(cert.resource.block) && onlySteers(cert.resource, snapshot),
  )
  return reason(addressesOf(steered), 'nothing')
}

/** What the action says, whatever the arguments do. */
function byAction(resource: Resource, found: Reason, { snapshot, hasChanged }: Inquiry): Other {
  const action = actionOf(resource)
  if (resource.deposed) return 'recurring'
  if (isFileOnRunner(resource) && (action === 'create' || resource.change?.reason === 'replace_by_request'))
    return (resource.before ?? resource.recorded) ? 'recurring' : 'release'
  if (action !== 'update' && !isReplaced(resource)) return 'release'
  if (found.other === 'recurring') {
    const variables = snapshot.graph.allInputsOf(resource.block).flatMap((inputs) => inputs.variables)
    return variables.some(hasChanged) ? 'release' : 'recurring'
  }
  return found.certificates.length === 0 && resource.change?.reason !== 'replace_by_request' ? 'release' : 'nothing'
}

export function isFileOnRunner({ type }: Resource): boolean {
  return listingsOf(type).some(({ spec }) => spec.onRunner)
}

/** A local file that this runner does not have. */
export function isMissingFile(resource: Resource): boolean {
  return isFileOnRunner(resource) && !resource.before
}

function feeding(resource: Resource, all: readonly Inputs[], { snapshot, explain }: Inquiry): Reason[] {
  return all
    .flatMap((inputs) => changingSources(resource, inputs, snapshot))
    .map((one) => inherited(explain(one.resource)))
}

/** What issuers have now, what is looked up, and what providers have computed for the resources that stay as they are. */
function tracesInUse(snapshot: Snapshot, journal: Journal): string[] {
  const { plan, certs, graph } = snapshot
  const issuers = certs.filter(({ spec, resource }) => spec.role === 'issuer' && !resource.deposed)
  const computed = plan.resources
    .filter((resource) => !resource.deposed && ['no-op', 'delete'].includes(actionOf(resource)))
    .flatMap(({ block, before = {} }) =>
      ['id', 'arn'].filter((name) => !graph.isSet(block, name)).flatMap((name) => allTexts(before[name])),
    )
  const outside = [
    ...plan.resources.filter(({ type }) => type === REMOTE_STATE).map(({ before }) => before),
    variablesOf(plan),
  ]
  const lookedUp = textsIn(outside).map(({ text }) => text)
  // A key that is being replaced stays with its issuer until the new certificate exists.
  const leaving = awaitingNewKey(journal, snapshot).map(({ address }) => address)
  const current = issuers.map(({ resource: { address, before = {} }, spec }) =>
    Object.keys(before).flatMap((name) =>
      leaving.includes(address) && spec.key?.includes(name) ? [] : [before[name]],
    ),
  )
  return [...tracesOf([current, lookedUp]), ...computed]
}
