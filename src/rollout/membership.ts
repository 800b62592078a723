import { certificatePaths, getsNewCertificate, isIssuing, upstream } from '../inventory/transition.js'
import type { Holder, Inventory } from '../inventory/types.js'
import { actionOf, attributeOf, differencesAt, type Difference } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import type { Baseline } from './baseline.js'
import { blocksOf, realChanges, realDifferences } from './hold.js'
import { hasKnownChange, knownChanges } from './known-changes.js'
import { isLostBinding } from './wreckage.js'

/** The changes that make up a renewal, and those that cannot be parted from it. */
export interface Membership {
  members: Resource[]
  /** Members that also have a change of their own. */
  mixed: Resource[]
}

// Shorter values, such as "RSA" or a region, turn up anywhere by chance.
const TELLING_LENGTH = 12
const PEM = /-----BEGIN [^]*?-----END [A-Z\d ]+-----/g

/** For certificates that the plan issues: what plans differently, or not at all, without the renewal. */
export function membersOfIssuance(
  issuers: readonly Holder[],
  planned: Inventory,
  baseline: Baseline,
  dependencies: Dependencies,
): Membership {
  const below = dependencies.below(blocksOf(issuers))
  const addresses = new Set(issuers.map(({ resource }) => resource.address))
  const members = realChanges(planned).filter((resource) => {
    if (addresses.has(resource.address)) return true
    if (!below.has(resource.block) || resource.deposed) return false
    const holder = planned.byAddress.get(resource.address)
    const consumes =
      holder !== undefined &&
      getsNewCertificate(holder) &&
      upstream(holder).some(({ resource: source }) => addresses.has(source.address))
    if (actionOf(resource) === 'create') return consumes && isLostBinding(holder)
    if (actionOf(resource) === 'delete') return baseline.hasOwnChange(resource) === false
    const own = baseline.hasOwnChange(resource)
    if (own === undefined) return consumes || awaitsSomething(resource, planned)
    return !own || consumes || !baseline.plansAlike(resource)
  })
  const mixed = members.filter(
    (resource) =>
      !resource.deposed &&
      actionOf(resource) !== 'create' &&
      !resource.tainted &&
      (baseline.hasOwnChange(resource) ?? hasKnownChange(resource, planned)),
  )
  return { members, mixed }
}

function awaitsSomething(resource: Resource, planned: Inventory): boolean {
  if (resource.change?.reason === 'replace_by_triggers') return true
  return realDifferences(resource, planned).some(
    ({ path, unknown }) => unknown && planned.configuration.isSet(resource.block, attributeOf(path)),
  )
}

/**
 * For certificates that an earlier run issued. No plan shows the root without them, so a change is theirs where its
 * new value has something of theirs in it, or is computed from one of their other changes.
 */
export function membersOfDeployment(
  seeds: readonly Holder[],
  planned: Inventory,
  dependencies: Dependencies,
): Membership {
  const seedBlocks = blocksOf(seeds)
  const addresses = new Set(seeds.map(({ resource }) => resource.address))
  const values = seeds
    .flatMap(({ resource }) => allTexts(resource.before))
    .map((text) => text.trim())
    .filter((text) => text.length >= TELLING_LENGTH)
  const below = dependencies.below(seedBlocks)
  const candidates = realChanges(planned).filter(
    (resource) => addresses.has(resource.address) || below.has(resource.block),
  )
  const isTheirs = (resource: Resource, difference: Difference): boolean => {
    const { path, before, after } = difference
    const holder = planned.byAddress.get(resource.address)
    if (typeof after === 'string' && values.some((value) => after.includes(value) && !String(before).includes(value)))
      return true
    if (
      holder?.sources.some(({ stale }) => stale) &&
      differencesAt(resource, [...certificatePaths(holder.spec), ...(holder.spec.key ?? [])]).some(
        (one) => one.path === path,
      )
    )
      return true
    // What the provider computes changes with each issuance; what the user sets does not.
    const { targets } = planned.configuration.references(resource.block, [attributeOf(path)])
    const computed = targets.some(
      ({ block, attribute }) => seedBlocks.includes(block) && !planned.configuration.isSet(block, attribute),
    )
    return (
      computed && !(typeof after === 'string' && values.some((value) => after.includes(value) && value.length > 30))
    )
  }
  const members = new Set(
    candidates.filter((resource) => {
      const holder = planned.byAddress.get(resource.address)
      if (resource.deposed || resource.tainted) return addresses.has(resource.address) || holder !== undefined
      if (holder && isIssuing(holder)) return false
      if (actionOf(resource) === 'create') return holder !== undefined && isLostBinding(holder)
      return realDifferences(resource, planned).some(
        (difference) => !difference.unknown && isTheirs(resource, difference),
      )
    }),
  )
  const following = dependencies.below([...members].map(({ block }) => block))
  for (const resource of candidates) {
    const holder = planned.byAddress.get(resource.address)
    if (
      following.has(resource.block) &&
      actionOf(resource) !== 'create' &&
      !(holder && isIssuing(holder)) &&
      awaitsSomething(resource, planned)
    )
      members.add(resource)
  }
  const mixed = [...members].filter((resource) => {
    if (resource.deposed || resource.tainted || actionOf(resource) === 'create') return false
    return knownChanges(resource, planned).some(
      (difference) => !isTheirs(resource, difference) || changesAroundPem(difference, values),
    )
  })
  return { members: [...members], mixed }
}

function changesAroundPem({ before, after }: Difference, values: readonly string[]): boolean {
  if (
    typeof before !== 'string' ||
    typeof after !== 'string' ||
    !before.includes('-----BEGIN ') ||
    !after.includes('-----BEGIN ')
  )
    return false
  const [was = '', will = ''] = [before, after].map((text) => text.replace(PEM, '').replace(/\s/g, ''))
  return was !== will && !values.some((value) => will.includes(value) && !was.includes(value))
}
