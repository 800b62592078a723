import { code, codeList } from '../base/text.js'
import { timeLeft } from '../base/time.js'
import { namesOf } from '../inventory/names.js'
import { upstream } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { CREATE_FIRST } from '../providers/advice.js'
import type { Draft } from './rule.js'

export function named({ resource }: Holder): string {
  return code(resource.id)
}

export function allNamed(holders: readonly Holder[]): string {
  return codeList(holders.map(({ resource }) => resource.id))
}

export function endOf(holder: Holder): number | undefined {
  return holder.standing.notAfter ?? upstream(holder).find(({ standing }) => standing.notAfter)?.standing.notAfter
}

/** "the certificate for `example.com` (12 days left)" */
export function theCertificate(holder: Holder, now: number): string {
  const names = namesOf(holder)
  const end = endOf(holder)
  return `the certificate${names.length > 0 ? ` for ${codeList(names, 2)}` : ''}${end ? ` (${timeLeft(end, now)})` : ''}`
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1)
}

/** How to make the new one exist before the old one goes. */
export function overlapFix(holder: Holder): Pick<Draft, 'fix' | 'hcl'> {
  const { spec, settings } = holder
  if (spec.inPlaceFrom && settings.since(spec.inPlaceFrom) === false) {
    return { fix: `${upgradeTo(holder, spec.inPlaceFrom)}, which takes a new certificate in place.` }
  }
  const { overlap } = spec
  if (overlap && !(overlap.prefix && settings.text(overlap.prefix))) return { fix: overlap.advice, hcl: overlap.hcl }
  const caveat = spec.optional ? ', if two of them can exist at once' : ''
  return { fix: `Add \`create_before_destroy\` to ${named(holder)}${caveat}.`, hcl: CREATE_FIRST }
}

export function providerName({ provider }: Holder): string {
  return provider?.name ?? 'the provider'
}

export function upgradeTo(holder: Holder, version: string): string {
  return `Upgrade ${providerName(holder)} to ${version} or later`
}

export function providerVersion(holder: Holder): string {
  return holder.version ? `${providerName(holder)} ${holder.version}` : `this version of ${providerName(holder)}`
}
