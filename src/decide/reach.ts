import { remembered, unique } from '../base/collections.js'
import type { Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import type { Inputs } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { sourcesOf, valueOf, type Source } from './sources.js'

/** The values in some inputs that come from issued certificates, and those certificates' addresses. */
export type Reach = (user: Resource, inputs: readonly Inputs[]) => { certificates: string[]; values: unknown[] }

/** For certificates that are in the state already, so that no unknown value marks their way through a plan. */
export function reachOf(issued: readonly string[], snapshot: Snapshot): Reach {
  const { graph } = snapshot
  const blocks = issued.map(blockOf)
  const below = issued.length > 0 ? new Set([...blocks, ...graph.below(blocks)]) : new Set<string>()
  const answers = new Map<string, string[]>()

  const behind = (source: Source): string[] =>
    remembered(answers, `${source.resource.id} ${source.attribute}`, () => {
      const { resource, attribute } = source
      if (!below.has(resource.block)) return []
      const isArgument = attribute !== '' && graph.isSet(resource.block, attribute)
      // An argument of the certificate does not change with a renewal. What the provider computes does.
      const isOwn = issued.includes(resource.address) && (!isArgument || hasCertificate(valueOf(source, 'after')))
      const computedFrom =
        resource.mode === 'data' ? [graph.waitsFor(resource.block)] : graph.allInputsOf(resource.block)
      const inputs = isArgument ? [graph.inputsOf(resource.block, attribute)] : computedFrom
      return unique([...(isOwn ? [resource.address] : []), ...reach(resource, inputs).certificates])
    })

  const reach: Reach = (user, inputs) => {
    const sources = below.has(user.block) ? inputs.flatMap((one) => sourcesOf(user, one, snapshot)) : []
    const reached = sources.filter((source) => source.resource !== user && behind(source).length > 0)
    return { certificates: unique(reached.flatMap(behind)), values: reached.map((one) => valueOf(one, 'after')) }
  }
  return reach
}

export function hasCertificate(value: unknown): boolean {
  return allTexts(value).some((text) => text.includes('-----BEGIN CERTIFICATE'))
}
