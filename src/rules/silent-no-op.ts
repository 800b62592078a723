import { codeList } from '../base/text.js'
import { actionOf, differencesAt } from '../plan/changes.js'
import { hasFault } from './faults.js'
import type { Context, Draft } from './rule.js'
import { named, providerVersion, theCertificate } from './wording.js'

export function* silentNoOp({ holders, now }: Context): Iterable<Draft> {
  for (const holder of holders) {
    if (actionOf(holder.resource) !== 'update') continue
    for (const fault of holder.spec.ignoredUpdates ?? []) {
      const paths = differencesAt(holder.resource, fault.paths ?? []).map(({ path }) => path)
      const affected = hasFault(holder, fault)
      if (paths.length === 0 || affected === false) continue
      const who = affected
        ? providerVersion(holder)
        : `${holder.provider?.name ?? 'the provider'} before ${fault.fixedIn ?? ''} (the version in use is not known)`
      yield {
        about: holder,
        severity: affected ? 'block' : 'warn',
        message: `The plan changes ${codeList(paths)} of ${named(holder)}, but ${who} never acts on that. The apply succeeds, and ${theCertificate(holder, now)} stays as it is.`,
        fix: fault.advice ?? `Upgrade ${holder.provider?.name ?? 'the provider'} to ${fault.fixedIn ?? ''} or later.`,
      }
    }
  }
}
