import { codeList } from '../../base/text.js'
import type { CertificateResource } from '../../inventory/types.js'
import { actionOf, differencesAt } from '../../plan/changes.js'
import type { Fault } from '../../providers/types.js'
import { hasFault } from '../shared/faults.js'
import type { Context, Draft } from '../rule.js'
import { named, providerName, providerVersion, theCertificate, upgradeTo } from '../shared/wording.js'

export function* silentNoOp({ certs, now }: Context): Iterable<Draft> {
  for (const cert of certs) {
    for (const fault of cert.spec.ignoredUpdates ?? []) {
      const paths = ignoredPaths(cert, fault)
      const affected = hasFault(cert, fault)
      if (paths.length === 0 || affected === false) continue
      const { fixedIn = '', advice = `${upgradeTo(cert, fixedIn)}.` } = fault
      const who = affected
        ? providerVersion(cert)
        : `${providerName(cert)} before ${fixedIn} (the version in use is not known)`
      yield {
        about: cert,
        severity: affected ? 'block' : 'warn',
        message: `The plan changes ${codeList(paths)} of ${named(cert)}, but ${who} never acts on that. The apply succeeds, and ${theCertificate(cert, now)} stays as it is.`,
        fix: advice,
      }
    }
  }
}

export function isIgnoredUpdate(cert: CertificateResource): boolean {
  return (cert.spec.ignoredUpdates ?? []).some(
    (fault) => hasFault(cert, fault) === true && ignoredPaths(cert, fault).length > 0,
  )
}

function ignoredPaths({ resource }: CertificateResource, { paths = [] }: Fault): string[] {
  return actionOf(resource) === 'update' ? differencesAt(resource, paths).map(({ path }) => path) : []
}
