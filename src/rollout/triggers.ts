import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf, instanceKeys, splitBlock, stepsOf } from '../plan/address.js'
import { actionOf } from '../plan/changes.js'
import type { Resource } from '../plan/types.js'
import type { Session } from './session.js'

/** One entry of a `replace_triggered_by`. Without an attribute, any change sets it off. */
export interface Trigger {
  block: string
  attribute?: string
}

/** Undefined where the block's text cannot be found. */
export function triggersOf({ assessor }: Session, block: string): Trigger[] | undefined {
  const modules = splitBlock(block).modules.flatMap((name) => ['module', name])
  return assessor.sources.lifecycleList(block, 'replace_triggered_by')?.map((trigger) => {
    const [type, name, attribute] = stepsOf(blockOf(trigger)).map((step) => step.name)
    return { block: [...modules, type, name].join('.'), attribute }
  })
}

/**
 * What the plan replaces by `replace_triggered_by` below some applied changes. A trigger fires only within one plan,
 * so once those are applied apart, these have to be replaced by name.
 */
export function triggeredBy(
  applied: readonly Resource[],
  planned: Snapshot,
  failed: readonly Resource[] = [],
): string[] {
  const below = (resources: readonly Resource[]): Set<string> =>
    planned.dependencies.below(resources.map(({ block }) => block))
  const [belowApplied, belowFailed] = [below(applied), below(failed)]
  const keys = new Set(applied.map(({ address }) => instanceKeys(address).join()))
  return planned.plan.resources
    .filter(({ block, change }) => change?.reason === 'replace_by_triggers' && belowApplied.has(block))
    .filter(({ block, address }) => !belowFailed.has(block) || keys.has(instanceKeys(address).join()))
    .map(({ address }) => address)
}

/** The same for certificates that an earlier run issued, whose triggers no plan shows any more. */
export function owedTo(
  session: Session,
  undeployed: readonly CertificateResource[],
  { plan, dependencies, configuration }: Snapshot,
): string[] {
  const below = dependencies.below(undeployed.map(({ resource }) => resource.block))
  const isOwed = ({ address, block }: Resource): boolean =>
    undeployed.some(({ resource: issuer }) => {
      const keys = instanceKeys(address).join('')
      const isInstance = keys === '' || keys.startsWith(instanceKeys(issuer.address).join(''))
      // An argument does not change with a renewal; what the provider computes does.
      const fires = ({ block: source, attribute = '' }: Trigger): boolean =>
        source === issuer.block && !configuration.isSet(source, attribute)
      return isInstance && triggersOf(session, block)?.some(fires)
    })
  return plan.resources
    .filter(
      (resource) => resource.mode === 'managed' && resource.before && !resource.deposed && below.has(resource.block),
    )
    .filter((resource) => ['no-op', 'update'].includes(actionOf(resource)) && isOwed(resource))
    .map(({ address }) => address)
}
