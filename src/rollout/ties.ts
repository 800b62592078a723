import { code, codeList } from '../base/text.js'
import { isIssuing } from '../inventory/changes.js'
import type { Snapshot } from '../inventory/types.js'
import type { Dependencies } from '../plan/dependencies.js'
import type { Resource } from '../plan/types.js'
import type { Finding } from '../rules/finding.js'
import { findingOf } from '../rules/judge.js'
import { renewalTied } from '../rules/run/renewal-tied.js'

/** The changes outside a renewal that `-target` would take along with it. */
export function pulledInBy(
  members: readonly Resource[],
  outsiders: readonly Resource[],
  { plan }: Snapshot,
  dependencies: Dependencies,
): Resource[] {
  const moved = plan.resources.filter(({ change }) => change?.movedFrom)
  const above = dependencies.above([...members, ...moved].map(({ block }) => block))
  return outsiders.filter(({ block, change }) => above.has(block) || change?.movedFrom !== undefined)
}

export function whyPulledIn({ address, change }: Resource, { byAddress }: Snapshot): string {
  const cert = byAddress.get(address)
  if (cert && isIssuing(cert)) return 'would be issued along with it, and cannot be held'
  return change?.movedFrom
    ? 'has a pending `moved` block and a change, which every targeted apply takes along'
    : 'has a pending change, and the renewal depends on it'
}

export function tie({ address }: Resource, certificates: readonly string[], why: string): Finding {
  return findingOf(renewalTied, {
    about: address,
    message: `${code(address)} ${why}, so ${codeList(certificates)} cannot be renewed by itself.`,
    fix: 'Run `apply` first, which ships that change with the renewal held. If they may go together, waive this finding.',
  })
}
