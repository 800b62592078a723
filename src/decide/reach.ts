import { groupBy, remembered, unique } from '../base/collections.js'
import { lookupsOf, versionsOf, type Lookup } from '../estate/lookups.js'
import { allMarksOf, keyMarkOf, markOf, textsIn, type Text } from '../estate/marks.js'
import type { Journal } from '../inventory/journal.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import type { Inputs } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { pemBlocksIn, readsFiles } from './by-value.js'
import { sourcesOf, valueOf, type Source } from './sources.js'

/** The values in some inputs that come from issued certificates, and those certificates' addresses. */
export type Reach = (user: Resource, inputs: readonly Inputs[]) => { certificates: string[]; values: unknown[] }

/** For certificates that are in the state already, so that no unknown value marks their way through a plan. */
export function reachOf(issued: readonly string[], snapshot: Snapshot, journal: Journal = []): Reach {
  const { graph } = snapshot
  // A new key is a part of its certificate, even before that is issued.
  const byKey = groupBy(
    journal.filter(({ newKey }) => newKey?.address),
    ({ newKey }) => newKey?.address ?? '',
  )
  const blocks = [...issued, ...byKey.keys()].map(blockOf)
  const below = blocks.length > 0 ? new Set([...blocks, ...graph.below(blocks)]) : new Set<string>()
  const foreign = journal.filter(({ marks }) => marks)
  const byValue = [...foreign, ...withNewKeys(issued, snapshot, journal)]
  const mayReach = (block: string): boolean => byValue.length > 0 || below.has(block)
  const answers = new Map<string, string[]>()

  const behind = (source: Source): string[] =>
    remembered(answers, `${source.resource.id} ${source.attribute}`, () => {
      const { resource, attribute } = source
      if (!mayReach(resource.block)) return []
      const isArgument = attribute !== '' && graph.isSet(resource.block, attribute)
      // An argument of the certificate does not change with a renewal. What the provider computes does.
      const isOwn = issued.includes(resource.address) && (!isArgument || hasCertificate(valueOf(source, 'after')))
      const computedFrom =
        resource.mode === 'data' ? [graph.waitsFor(resource.block)] : graph.allInputsOf(resource.block)
      const inputs = isArgument ? [graph.inputsOf(resource.block, attribute)] : computedFrom
      const keyed = (isArgument ? [] : (byKey.get(resource.address) ?? [])).map(({ address }) => address)
      return unique([...(isOwn ? [resource.address] : []), ...keyed, ...reach(resource, inputs).certificates])
    })

  const reach: Reach = (user, inputs) => {
    const sources = mayReach(user.block) ? inputs.flatMap((one) => sourcesOf(user, one, snapshot)) : []
    const reached = sources.filter((source) => source.resource !== user && behind(source).length > 0)
    const lookedUp = [
      ...(foreign.length > 0 ? lookupsOf(user, inputs, snapshot).flatMap((one) => partsOf(one, foreign)) : []),
      ...(byValue.length > 0 ? partsOf(readFromFiles(user, inputs, snapshot), byValue) : []),
    ]
    return {
      certificates: unique([...reached.flatMap(behind), ...lookedUp.map(({ certificate }) => certificate)]),
      values: [...reached.map((one) => valueOf(one, 'after')), ...lookedUp.map(({ value }) => value)],
    }
  }
  return reach
}

/** The certificates that were issued here for a new key, with the marks of both. */
function withNewKeys(issued: readonly string[], { byAddress }: Snapshot, journal: Journal): Journal {
  return journal.flatMap((entry) => {
    const certificate = entry.newKey && issued.includes(entry.address) && byAddress.get(entry.address)?.certificate
    return certificate ? { ...entry, marks: [markOf(certificate.fingerprint), keyMarkOf(certificate)] } : []
  })
}

/** A function such as `file` refers to nothing, so only its value shows that it reads a key or a certificate. */
function readFromFiles(user: Resource, inputs: readonly Inputs[], { graph }: Snapshot): Lookup {
  const reading = inputs.flatMap(({ expressions }) => expressions.filter((one) => readsFiles([one])))
  const values = (reading.length > 0 ? graph.argumentsOf(user.block) : [])
    .filter((name) => graph.inputsOf(user.block, name).expressions.some((one) => reading.includes(one)))
    .map((attribute) => valueOf({ resource: user, attribute }, 'after'))
  const value = pemBlocksIn(values)
  // A CA in a file is as likely to be a release's change to a trust store.
  return { value, texts: textsIn(value).filter(({ payload }) => !payload?.certificates.some(({ isCa }) => isCa)) }
}

export function hasCertificate(value: unknown): boolean {
  return allTexts(value).some((text) => text.includes('-----BEGIN CERTIFICATE'))
}

const knownMarks = new WeakMap<Text, string[]>()

/** What a lookup has of the certificates of other roots. */
function partsOf({ value, texts, source }: Lookup, foreign: Journal): { certificate: string; value: unknown }[] {
  const marksOf = (one: Text): string[] => knownMarks.get(one) ?? knownMarks.set(one, allMarksOf(one)).get(one) ?? []
  return foreign.flatMap(({ address: certificate, marks = [] }) => {
    const isPart = (one: Text): boolean => marksOf(one).some((mark) => marks.includes(mark))
    const parts = texts.filter(isPart).map(({ text }) => text)
    // The version of a secret changes with the certificate in it.
    const isVersion =
      source &&
      parts.length === 0 &&
      [...versionsOf(source), source.before?.id].includes(value) &&
      textsIn(source.before).some(isPart)
    return (isVersion ? [value] : parts).map((part) => ({ certificate, value: part }))
  })
}
