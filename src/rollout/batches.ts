import { isIssuing, revokesOnDestroy } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { addressesOf } from './hold.js'
import { canGoFirst } from './issuance.js'

/** Certificates that are renewed together. */
export interface Batch {
  /** `deploy`: an earlier run issued them. `staged`: issue, then bind. `together`: destroying the old one revokes it. */
  mode: 'deploy' | 'staged' | 'together'
  addresses: string[]
}

/** How each certificate has to be renewed. Unfinished work comes first. */
export function batchesOf(toIssue: readonly Holder[], toDeploy: readonly Holder[]): Batch[] {
  const staged = (holder: Holder): boolean => (isIssuing(holder) ? canGoFirst(holder) : !revokesOnDestroy(holder))
  const batches: Batch[] = [
    { mode: 'deploy', addresses: addressesOf(toDeploy) },
    { mode: 'staged', addresses: addressesOf(toIssue.filter(staged)) },
    { mode: 'together', addresses: addressesOf(toIssue.filter((holder) => !staged(holder))) },
  ]
  return batches.filter(({ addresses }) => addresses.length > 0)
}
