import { certificatePaths, isIssuing } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { actionOf, attributeOf, differencesAt, type Difference } from '../plan/changes.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { blocksOf, realChanges } from './hold.js'
import { knownChanges } from './known-changes.js'
import { awaitsSomething, type Membership } from './membership.js'
import { isLostBinding } from './wreckage.js'

// Shorter values, such as "RSA" or a region, turn up anywhere by chance.
const TELLING_LENGTH = 12
const PEM = /-----BEGIN [^]*?-----END [A-Z\d ]+-----/g

function tellingValues(certs: readonly CertificateResource[]): string[] {
  const texts = certs.flatMap(({ resource }) => allTexts(resource.before)).map((text) => text.trim())
  return texts.filter((text) => text.length >= TELLING_LENGTH)
}

/** The resources that a step with no certificate in it, such as a reload, has failed or has yet to follow. */
export function awaitingFollowers(planned: Snapshot): CertificateResource[] {
  const { byAddress, byBlock, configuration } = planned
  const inUse = (text: string): boolean => tellingValues(planned.certs).includes(text)
  return realChanges(planned)
    .filter(({ address, before }) => before && !byAddress.has(address))
    .flatMap((follower) => {
      const blocks = new Set(configuration.references(follower.block).targets.map(({ block }) => block))
      const followed = [...blocks].flatMap((block) => byBlock.get(block) ?? [])
      if (follower.tainted || follower.deposed) return followed
      const changes = knownChanges(follower, planned)
      // A value that nothing has any more gives way to the resource's: that is no switch from one resource to another.
      return followed.filter((cert) =>
        tellingValues([cert]).some((value) =>
          changes.map((change) => replacedBy(value, change)).some((old) => old && !inUse(old)),
        ),
      )
    })
}

/** The text that `value` takes the place of, if that is the whole difference. */
function replacedBy(value: string, { before, after }: Difference): string | undefined {
  if (typeof before !== 'string' || typeof after !== 'string' || !after.includes(value)) return undefined
  const [head = '', tail = ''] = after.split(value)
  const old =
    before.startsWith(head) && before.endsWith(tail) ? before.slice(head.length, before.length - tail.length) : ''
  return old.length === value.length ? old : undefined
}

/**
 * For certificates that an earlier run issued. No plan shows the root without them, so a change is theirs where its
 * new value has something of theirs in it, or is computed from one of their other changes.
 */
export function membersOfDeployment(
  seeds: readonly CertificateResource[],
  planned: Snapshot,
  dependencies: Dependencies,
): Membership {
  const { byAddress, configuration } = planned
  const seedBlocks = blocksOf(seeds)
  const values = tellingValues(seeds)
  const below = dependencies.below(seedBlocks)
  const isSeed = ({ address }: Resource): boolean => seeds.some(({ resource }) => resource.address === address)
  const candidates = realChanges(planned).filter((resource) => {
    const cert = byAddress.get(resource.id)
    return (isSeed(resource) || below.has(resource.block)) && !(cert && isIssuing(cert))
  })
  const isTheirs = (resource: Resource, { path, before, after }: Difference): boolean => {
    const present = values.filter((value) => typeof after === 'string' && after.includes(value))
    if (present.some((value) => !String(before).includes(value))) return true
    const cert = byAddress.get(resource.address)
    const paths = cert?.sources.some(({ stale }) => stale)
      ? [...certificatePaths(cert.spec), ...(cert.spec.key ?? [])]
      : []
    if (differencesAt(resource, paths).some((one) => one.path === path)) return true
    // Otherwise it may be derived, as a hash is, from what the provider computes anew with each issuance.
    const { targets } = configuration.references(resource.block, [attributeOf(path)])
    const computed = targets.some(
      ({ block, attribute }) => seedBlocks.includes(block) && !configuration.isSet(block, attribute),
    )
    return computed && !present.some((value) => value.length > 30)
  }
  const followsSeed = ({ block }: Resource): boolean =>
    configuration.references(block).targets.some((target) => seedBlocks.includes(target.block))
  const first = candidates.filter((resource) => {
    const cert = byAddress.get(resource.address)
    if (resource.deposed || resource.tainted) return isSeed(resource) || cert !== undefined || followsSeed(resource)
    if (actionOf(resource) === 'create') return cert !== undefined && isLostBinding(cert)
    return (
      resource.change?.reason === 'replace_by_request' ||
      knownChanges(resource, planned).some((difference) => isTheirs(resource, difference))
    )
  })
  const following = dependencies.below(first.map(({ block }) => block))
  const members = candidates.filter(
    (resource) =>
      first.includes(resource) ||
      (following.has(resource.block) && actionOf(resource) !== 'create' && awaitsSomething(resource, planned)),
  )
  const mixed = members
    .filter((resource) => resource.before && !resource.deposed)
    .filter((resource) =>
      knownChanges(resource, planned).some((one) => !isTheirs(resource, one) || changesAroundPem(one, values)),
    )
  return { members, mixed }
}

function changesAroundPem({ before, after }: Difference, values: readonly string[]): boolean {
  const texts = [before, after].filter(
    (text): text is string => typeof text === 'string' && text.includes('-----BEGIN '),
  )
  const [was, will] = texts.map((text) => text.replace(PEM, '').replace(/\s/g, ''))
  if (was === undefined || will === undefined) return false
  return was !== will && !values.some((value) => will.includes(value) && !was.includes(value))
}
