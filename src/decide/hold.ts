import { unique } from '../base/collections.js'
import { isDue, isIssuing } from '../inventory/changes.js'
import { timersOf } from '../inventory/timers.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { actionOf } from '../plan/changes.js'
import type { PlanOptions } from '../plan/options.js'
import type { Hold } from '../providers/types.js'
import { textsAt } from '../plan/values.js'
import { isFileOnRunner } from './causes.js'

/** The issuers that a plan renews because they are due. One that failed may have failed for that reason. */
export function renewalsIn({ certs, plan }: Snapshot): CertificateResource[] {
  return certs.filter(
    (cert) => cert.spec.role === 'issuer' && !cert.resource.deposed && isDue(cert) && (isIssuing(cert) || plan.errored),
  )
}

/** The override that makes the provider keep a certificate. A timer pays no heed to one. */
export function holdOf({ spec, stored, expiry, resource }: CertificateResource): Hold | undefined {
  const hold = expiry.rotating || resource.tainted ? undefined : spec.renewal?.hold?.(stored)
  return hold?.withoutRefresh ? undefined : hold
}

export function holding(certs: readonly CertificateResource[]): PlanOptions {
  return { overrides: certs.map((cert) => ({ block: cert.resource.block, ...holdOf(cert) })) }
}

/** What a plan must leave alone so that these certificates are not renewed. */
export function originsOf(certs: readonly CertificateResource[], snapshot: Snapshot): string[] {
  return unique(
    certs.flatMap((cert) => {
      const timers = timersOf(cert, snapshot).map(({ address }) => address)
      return cert.expiry.rotating && timers.length > 0 ? timers : [cert.resource.address, ...timers]
    }),
  )
}

/** Whether only a refresh brings on its renewal. */
export function isDueByRefresh({ spec, stored, expiry }: CertificateResource): boolean {
  return expiry.rotating === true || spec.renewal?.hold?.(stored).withoutRefresh === true
}

/** Without a refresh, the local files that this runner lacks have to be asked for. A plan that failed has not looked at all of them. */
export function withoutRefresh({ plan }: Snapshot, exists: (path: string) => boolean): PlanOptions {
  const missing = plan.resources.filter((file) => {
    if (!isFileOnRunner(file) || file.deposed) return false
    return file.before ? !file.change && !textsAt(file.before, ['filename']).every(exists) : file.recorded
  })
  return { withoutRefresh: true, replaces: missing.map(({ address }) => address) }
}

/** Whether a plan leaves an issuer with the certificate that it has. */
export function keeps({ byAddress }: Snapshot, address: string): boolean {
  const cert = byAddress.get(address)
  return cert !== undefined && ['no-op', 'update'].includes(actionOf(cert.resource)) && !isIssuing(cert)
}
