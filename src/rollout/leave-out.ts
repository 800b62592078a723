import { unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { isIssuing } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { isChanging } from '../plan/changes.js'
import { listingsOf } from '../providers/registry.js'
import type { Diagnostic } from '../terraform/events.js'
import { describeErrors } from '../terraform/failures.js'
import { hasKnownChange, renewalsIn } from './baseline.js'
import { blocksOf, holding, realChanges } from './hold.js'
import type { Planned, Session } from './session.js'
import { withMoves } from './targets.js'

export interface LeftOut {
  causes: { holder?: Holder; why: string }[]
  addresses: string[]
  /** Those that have, or may have, changes of the release's own. */
  own: string[]
}

interface Omission {
  blocks: readonly string[]
  /** Those, and all that depends on them. */
  omitted: ReadonlySet<string>
  held: readonly Holder[]
}

/** Undefined where nothing else is to be done. */
export async function planWithout(
  session: Session,
  full: Planned,
  { blocks, omitted, held }: Omission,
): Promise<Planned | undefined> {
  const rest = full.plan.resources.filter(
    ({ block, change, mode }) => change && mode === 'managed' && !omitted.has(block),
  )
  // An output is updated only if all that it is made of is targeted.
  const wanted =
    full.plan.changedOutputs.length > 0
      ? rest
      : rest.filter((one) => isChanging(one) || one.change?.importing === true || one.change?.movedFrom)
  const excludes = full.plan.resources
    .filter(({ block }) => blocks.includes(block))
    .map(({ address }) => address.replace(/\[(?:"(?:[^"\\]|\\.)*"|\d+)\]$/, ''))
  const exclude = excludes.length > 0 && (await session.terraform.canExclude())
  if (!exclude && wanted.length === 0) return undefined
  const narrowing = exclude
    ? { excludes: unique([...excludes, ...blocks]) }
    : {
        targets: withMoves(
          wanted.map(({ address }) => address),
          full,
        ),
      }
  const planned = await session.plan('the release, without the renewals', holding(held, narrowing), full)
  if (planned.plan.errored) throw session.planFailure(planned)
  return planned
}

/** Whether a plan failed only at issuers, or at their providers. */
export function isIssuersFault(planned: Planned): boolean {
  return planned.errors.length > 0 && planned.errors.every((error) => failedBlocks(error, planned).length > 0)
}

/** Where only issuers fail to plan, plans everything that does not need them. Any other error stops the run. */
export async function aroundFailedIssuer(
  session: Session,
  full: Planned,
): Promise<{ planned?: Planned; leftOut?: LeftOut }> {
  if (!isIssuersFault(full)) return {}
  const failed = full.errors.map((error) => failedBlocks(error, full))
  const dependencies = await session.dependencies(full)
  // With no whole plan to check a hold against, other renewals are left out too.
  const blocks = unique([...failed.flat(), ...blocksOf(renewalsIn(full))])
  const omitted = new Set([...blocks, ...dependencies.below(blocks)])
  const planned = await planWithout(session, full, { blocks, omitted, held: [] })
  const managed = [...full.configuration.blocks.values()].filter(
    ({ mode, address }) => mode === 'managed' && omitted.has(address),
  )
  const addresses = unique([
    ...managed.map(({ address }) => address),
    ...full.plan.resources
      .filter(({ block, mode }) => mode === 'managed' && omitted.has(block))
      .map(({ block }) => block),
  ])
  const why = `${codeList(unique(failed.flat()))} was left out, as it cannot be planned: ${describeErrors(full.errors, session.terraform.scrub)}`
  return {
    planned,
    leftOut: { causes: [{ why }], addresses, own: (await ownChanges(session, full, omitted, planned)) ?? addresses },
  }
}

/** Without a refresh, a provider may plan with no word from its server. Undefined if it does not. */
async function ownChanges(
  session: Session,
  full: Planned,
  omitted: ReadonlySet<string>,
  planned?: Planned,
): Promise<string[] | undefined> {
  const due = full.holders.filter(
    (holder) => holder.spec.renewal?.hold && omitted.has(holder.resource.block) && holder.standing.status === 'due',
  )
  const offline = await session.plan(
    'without a refresh, to see what is left out',
    holding(due, { withoutRefresh: true }),
    full,
  )
  if (offline.plan.errored) return undefined
  const renewing = offline.holders.some((holder) => isIssuing(holder) && omitted.has(holder.resource.block))
  const changes = realChanges(offline).filter(({ block }) => omitted.has(block))
  const own = changes.filter(
    (resource) => !renewing || hasKnownChange(resource, offline) || !offline.byAddress.has(resource.address),
  )
  const outputs = renewing
    ? []
    : offline.plan.changedOutputs.filter((name) => !planned?.plan.changedOutputs.includes(name))
  return [...own.map(({ address }) => address), ...outputs.map((name) => `output.${name}`)]
}

/** The blocks that an error takes out, if it is an issuer's or its provider's. */
function failedBlocks({ address = '', summary }: Diagnostic, { configuration }: Planned): string[] {
  const blocks = [...configuration.blocks.values()]
  const issuers = blocks.filter(
    ({ type, mode }) =>
      mode === 'managed' &&
      listingsOf(type).some(({ spec }) => spec.role === 'issuer' && spec.certificate && spec.renewal),
  )
  const block = configuration.blocks.get(blockOf(address))
  if (block && issuers.includes(block) && /condition failed/i.test(summary))
    return /^Resource postcondition/.test(summary) ? [block.address] : []
  const providerOf = (type: string): string => type.replace(/_.*/, '')
  const provider = /provider\["[^"]*\/([^"/]+)"\]/.exec(address)?.[1] ?? (block && providerOf(block.type))
  if (!issuers.some(({ type }) => providerOf(type) === provider)) return []
  return block ? [block.address] : blocks.filter(({ type }) => providerOf(type) === provider).map((one) => one.address)
}
