import { renewsByApply } from '../inventory/renewable.js'
import { getsNewCertificate, isDue } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { renewalAdvice } from './renewal-advice.js'
import type { Context, Draft } from './rule.js'
import { originals } from './selection.js'
import { theCertificate } from './wording.js'

export function* neverRenews(context: Context): Iterable<Draft> {
  for (const holder of originals(context)) {
    if (!isDue(holder) || !isLeftAlone(holder, context)) continue
    const enable = holder.spec.renewal?.enable
    const ignored = renewsByApply(holder)
    const switchOn = enable ? ' To have an apply renew it in future, add this:' : ''
    const hint = ignored ? ' Look for `ignore_changes` on it, and for a window that is too short.' : switchOn
    yield {
      about: holder,
      message: `No ordinary apply would renew ${theCertificate(holder, context.now)}.`,
      fix: `${renewalAdvice(holder)}${hint}`,
      hcl: ignored ? undefined : enable,
    }
  }
}

function isLeftAlone(holder: Holder, { plan, configuration, now }: Context): boolean {
  const { resource, spec, settings, standing, sources, provider } = holder
  if (!standing.providerStatus && spec.serviceWindow?.(settings, standing.lifetime ?? 1)) return false
  if (sources.length > 0) return false
  if (standing.status === 'expired' && spec.renewal?.renewsAtEnd?.(settings)) return false
  if (resource.change && !plan.errored) return !getsNewCertificate(holder) && !fellDueSincePlan(holder, now)
  // No plan says what an apply would do, so only what is certain from the arguments counts.
  if (!provider || !resource.before) return false
  if (spec.role !== 'issuer') {
    const { targets, opaque } = configuration.references(resource.block, spec.input ?? [])
    return !opaque && targets.length === 0 && resource.dependsOn.length === 0
  }
  const computed = spec.renewal?.steering?.some(
    (name) => configuration.isSet(resource.block, name) && configuration.constant(resource.block, name) === undefined,
  )
  return !computed && !renewsByApply(holder)
}

/** Inside its window, with the provider none the wiser: the plan is older than the clock, and the next one renews. */
function fellDueSincePlan(holder: Holder, now: number): boolean {
  const { resource, spec, standing } = holder
  const { notAfter, window } = standing
  if (notAfter === undefined || window === undefined || now < notAfter - window) return false
  return renewsByApply(holder) && !spec.renewal?.flagged?.(resource.before ?? {}, now)
}
