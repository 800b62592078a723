import { unique } from '../base/collections.js'
import type { Snapshot } from '../inventory/types.js'

/** Any `-target` fails unless it also covers both ends of every pending `moved` block. */
export function withMoves(addresses: readonly string[], { plan }: Snapshot): string[] {
  const moves = plan.resources.flatMap(({ address, change }) => (change?.movedFrom ? [change.movedFrom, address] : []))
  return unique([...addresses, ...moves])
}
