import { isIssuing } from './transition.js'
import type { Holder } from './types.js'

/** Whether an ordinary apply renews it once it is inside the provider's window. */
export function renewsByApply({ spec, settings, standing }: Holder): boolean {
  return spec.renewal?.automatic?.(settings) ?? standing.window !== undefined
}

/** Whether `renew` has a way to reissue it. */
export function isRenewable(holder: Holder): boolean {
  if (holder.spec.role !== 'issuer' || !holder.spec.renewal) return false
  return holder.spec.renewal.replaceable === true || renewsByApply(holder) || isIssuing(holder)
}
