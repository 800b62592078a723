import { unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { isDue, isIssuing } from '../inventory/changes.js'
import type { CertificateResource } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import { PROVIDERS, listingsOf } from '../providers/registry.js'
import type { Diagnostic } from '../terraform/events.js'
import { describeErrors } from '../terraform/failures.js'
import { renewalsIn } from './baseline.js'
import { blocksOf, holding, realChanges } from './hold.js'
import { mayHaveOwnChange, possiblyOwnOutputs } from './known-changes.js'
import { narrowingAround, planWithout, type LeftOut } from './leave-out.js'
import type { Planned, Session } from './session.js'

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
  const planned = await planWithout(session, full, { blocks, omitted })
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

/** The root without the issuers that cannot be planned, for renewing certificates that do not need them. */
export async function apartFromFailedIssuers(
  session: Session,
  full: Planned,
  certificates: readonly CertificateResource[],
): Promise<{ session: Session; free: CertificateResource[] } | undefined> {
  if (!isIssuersFault(full)) return undefined
  const blocks = unique(full.errors.flatMap((error) => failedBlocks(error, full)))
  const dependencies = await session.dependencies(full)
  const omitted = new Set([...blocks, ...dependencies.below(blocks)])
  // One with a consumer that is left out could be issued and never bound.
  const isOmitted = (node: string): boolean => omitted.has(node) && full.configuration.blocks.has(node)
  const free = certificates.filter(
    ({ resource: { block } }) => ![block, ...dependencies.below([block])].some(isOmitted),
  )
  const narrowing = free.length > 0 ? await narrowingAround(session, full, { blocks, omitted }, true) : undefined
  return narrowing && { session: session.with(narrowing), free }
}

/** Without a refresh, a provider may plan with no word from its server. Undefined if it does not. */
async function ownChanges(
  session: Session,
  full: Planned,
  omitted: ReadonlySet<string>,
  planned?: Planned,
): Promise<string[] | undefined> {
  const due = full.certs.filter(
    (cert) => cert.spec.renewal?.hold && omitted.has(cert.resource.block) && cert.expiry.status === 'due',
  )
  const offline = await session.plan(
    'without a refresh, to see what is left out',
    holding(due, { withoutRefresh: true }),
    full,
  )
  if (offline.plan.errored) return undefined
  const renewing = offline.certs.some((cert) => isIssuing(cert) && omitted.has(cert.resource.block))
  const changes = realChanges(offline).filter(({ block }) => omitted.has(block))
  const own = changes.filter((resource) => !renewing || mayHaveOwnChange(resource, omitted, offline))
  const outputs = (renewing ? possiblyOwnOutputs(omitted, offline) : offline.plan.changedOutputs).filter(
    (name) => !planned?.plan.changedOutputs.includes(name),
  )
  return [...own.map(({ address }) => address), ...outputs.map((name) => `output.${name}`)]
}

/** The blocks that an error takes out, if it is an issuer's or its provider's. */
function failedBlocks({ address = '', summary }: Diagnostic, { configuration, plan, byAddress }: Planned): string[] {
  // This error has no address; the plan's checks say whose it is.
  if (summary === 'Resource postcondition failed') {
    const failing = plan.checks
      .filter(({ kind, status }) => kind === 'resource' && status === 'fail')
      .map((check) => byAddress.get(check.address))
    const due = failing.filter((cert): cert is CertificateResource => cert?.spec.role === 'issuer' && isDue(cert))
    return due.length === failing.length ? blocksOf(due) : []
  }
  const providerOf = (type: string): string => type.replace(/_.*/, '')
  const blocks = [...configuration.blocks.values()]
  const block = configuration.blocks.get(blockOf(address))
  const provider = /provider\["[^"]*\/([^"/]+)"\]/.exec(address)?.[1] ?? (block && providerOf(block.type))
  const theirs = blocks.filter(({ type }) => providerOf(type) === provider)
  // A cloud's provider is more than an issuer: if it fails, the release has a fault of its own.
  const issues = PROVIDERS.some(
    ({ name, resources }) => name === provider && resources.every(({ role }) => role !== 'binding'),
  )
  if (!issues || !theirs.some(({ type }) => listingsOf(type).some(({ spec }) => spec.role === 'issuer'))) return []
  return block ? [block.address] : theirs.map((one) => one.address)
}
