import { codeList } from '../base/text.js'
import type { Holder } from '../inventory/types.js'
import { actionOf, differencesAt } from '../plan/changes.js'
import type { Fault } from '../providers/types.js'
import { hasFault } from './faults.js'
import type { Context, Draft } from './rule.js'
import { named, providerName, providerVersion, theCertificate, upgradeTo } from './wording.js'

export function* silentNoOp({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders) {
    for (const fault of holder.spec.ignoredUpdates ?? []) {
      const paths = ignoredPaths(holder, fault)
      const affected = hasFault(holder, fault)
      if (paths.length === 0 || affected === false) continue
      const { fixedIn = '', advice = `${upgradeTo(holder, fixedIn)}.` } = fault
      const who = affected
        ? providerVersion(holder)
        : `${providerName(holder)} before ${fixedIn} (the version in use is not known)`
      yield {
        about: holder,
        severity: affected ? 'block' : 'warn',
        message: `The plan changes ${codeList(paths)} of ${named(holder)}, but ${who} never acts on that. The apply succeeds, and ${theCertificate(holder, now)} stays as it is.`,
        fix: advice,
      }
    }
  }
}

export function isIgnoredUpdate(holder: Holder): boolean {
  return (holder.spec.ignoredUpdates ?? []).some(
    (fault) => hasFault(holder, fault) === true && ignoredPaths(holder, fault).length > 0,
  )
}

function ignoredPaths({ resource }: Holder, { paths = [] }: Fault): string[] {
  return actionOf(resource) === 'update' ? differencesAt(resource, paths).map(({ path }) => path) : []
}
