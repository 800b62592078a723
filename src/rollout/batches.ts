import { isIssuing, revokesOnDestroy } from '../inventory/changes.js'
import type { CertificateResource } from '../inventory/types.js'
import { addressesOf } from './hold.js'
import { canGoFirst } from './issuance.js'

/** Certificates that are renewed together. */
export interface Batch {
  /** `deploy`: an earlier run issued them. `staged`: issue, then bind. `together`: destroying the old one revokes it. */
  mode: 'deploy' | 'staged' | 'together'
  addresses: string[]
}

/** How each certificate has to be renewed. Unfinished work comes first. */
export function batchesOf(toIssue: readonly CertificateResource[], toDeploy: readonly CertificateResource[]): Batch[] {
  const staged = (cert: CertificateResource): boolean => (isIssuing(cert) ? canGoFirst(cert) : !revokesOnDestroy(cert))
  const batches: Batch[] = [
    { mode: 'deploy', addresses: addressesOf(toDeploy) },
    { mode: 'staged', addresses: addressesOf(toIssue.filter(staged)) },
    { mode: 'together', addresses: addressesOf(toIssue.filter((cert) => !staged(cert))) },
  ]
  return batches.filter(({ addresses }) => addresses.length > 0)
}
