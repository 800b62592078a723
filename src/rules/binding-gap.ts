import { explanationOf } from './needless-replacement.js'
import type { Context, Draft } from './rule.js'
import { awaitsCertificate, isUnboundFirst } from './unbind-before-issue.js'
import { named, overlapFix, theCertificate } from './wording.js'

export function* bindingGap({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders) {
    if (!isUnboundFirst(holder) || awaitsCertificate(holder) || holder.spec.alwaysInUse || explanationOf(holder))
      continue
    yield {
      about: holder,
      message: `${named(holder)} is deleted and then recreated. In between, it does not serve ${theCertificate(holder, now)}.`,
      order: [`destroy ${named(holder)}`, `create ${named(holder)}`],
      ...overlapFix(holder),
    }
  }
}
