import { codeList } from '../../base/text.js'
import { hasFault, ignoredPaths } from '../shared/faults.js'
import type { Context, Draft, Rule } from '../rule.js'
import { named, providerName, providerVersion, theCertificate, upgradeTo } from '../shared/wording.js'

export const silentNoOp: Rule = {
  id: 'silent-no-op',
  severity: 'block',
  severityNote: "warn where the provider's version is not known",
  summary: 'The apply succeeds and the certificate stays as it was.',
  example: 'A new secret version in `azurerm_frontdoor` before azurerm 2.20.0, or a new `ttl` on a Vault certificate.',
  fix: 'Upgrade the provider, or reissue with `renew` and `certificates`.',
  check,
}

function* check({ certs, now }: Context): Iterable<Draft> {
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
