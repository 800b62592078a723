import { brokenIssuers, mayHaveLostIssuer, unfinished } from '../decide/interrupted.js'
import { only } from '../decide/targets.js'
import { realChanges } from '../inventory/select.js'
import type { CertificateResource } from '../inventory/types.js'
import { JOURNAL } from '../plan/options.js'
import { applyIfQuiet } from './gate.js'
import { abilitiesOf, plan, withJournal, type OpenRoot, type Planned } from './open-root.js'

/** Reads what earlier runs left into the root's history. Returns the issuers that they left broken. */
export async function takeStock(root: OpenRoot, full: Planned): Promise<CertificateResource[]> {
  const { history, tool } = root
  history.latest = full
  history.stored = full.journal
  // Where the journal cannot be written, this run still knows its own.
  history.journal = unfinished(full, history.journal.length > 0 ? history.journal : full.journal)
  return brokenIssuers(full, mayHaveLostIssuer(full) ? await tool.state() : undefined)
}

/** Every targeted apply takes along what has moved, with its changes. A refresh-only apply records the moves alone. */
export async function recordMoves(root: OpenRoot, whole: Planned): Promise<void> {
  const { moves } = root.history
  if (!realChanges(whole).some(({ address }) => moves.includes(address))) return
  // Its refresh must not save that a certificate is due, or drop one that is.
  const others = whole.plan.resources.map(({ address }) => address).filter((address) => !moves.includes(address))
  const { targets } = only(whole, moves, others, () => false)
  await applyIfQuiet(root, 'record moves', await plan(root, 'to record moves', { refreshOnly: true, targets }, whole))
}

/** Makes the state's journal that of the history, and removes it once nothing is owed. Returns whether it could. */
export async function saveJournal(root: OpenRoot, intent: Planned): Promise<boolean> {
  const { history, tool } = root
  if (JSON.stringify(history.journal) === JSON.stringify(history.stored)) return true
  const { latest } = history
  if (history.journal.length === 0) {
    const isRemoved = await tool.forget(JOURNAL).then(
      () => true,
      async () => (await tool.state()).journal === undefined,
    )
    if (isRemoved) history.stored = []
    return isRemoved
  }
  const options = withJournal(root, await abilitiesOf(root))
  if (!options.journal) return true
  const planned = await plan(
    { ...root, base: {} },
    'to record what is left',
    { ...options, targets: [JOURNAL] },
    intent,
  )
  const isSaved = await applyIfQuiet(root, 'record what is left', planned)
  history.latest = latest
  return isSaved
}
