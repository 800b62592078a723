import type { Holder } from '../inventory/types.js'
import { losesItsStore } from './delete-in-use.js'
import { explanationOf } from './needless-replacement.js'
import type { Context, Draft } from './rule.js'
import { awaitsCertificate, isUnboundFirst } from './unbind-before-issue.js'
import { named, overlapFix, theCertificate } from './wording.js'

export function* bindingGap({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders) {
    if (!isUnboundFirst(holder) || isWorse(holder)) continue
    yield {
      about: holder,
      message: `${named(holder)} is deleted and then recreated. In between, ${theCertificate(holder, now)} is not served there.`,
      order: [`destroy ${named(holder)}`, `create ${named(holder)}`],
      ...overlapFix(holder),
    }
  }
}

/** Whether a blocking rule already tells of the same gap. */
function isWorse(holder: Holder): boolean {
  if (holder.spec.alwaysInUse) return true
  return awaitsCertificate(holder) || holder.sources.some(losesItsStore) || explanationOf(holder) !== undefined
}
