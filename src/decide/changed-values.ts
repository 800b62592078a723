// No plan or state shows what a provisioner was given. A variable or a local that it uses may show its change elsewhere.
import { variablesOf } from '../estate/lookups.js'
import type { Expression } from '../hcl/types.js'
import type { Snapshot } from '../inventory/types.js'
import type { Resource } from '../plan/types.js'
import { allTexts } from '../plan/values.js'
import { argumentChanges } from './argument-causes.js'
import type { Change } from './reason.js'

/** The names of the variables, and the expressions, whose new value the changes of these resources show. */
export function changedValues(resources: readonly Resource[], snapshot: Snapshot): Set<string | Expression> {
  const variables = variablesOf(snapshot.plan)
  const found = resources.flatMap((resource) =>
    argumentChanges(resource, snapshot).flatMap(({ path, before, after }) => {
      const has = (side: unknown, value: string): boolean => allTexts(side).some((text) => text.includes(value))
      const isNew = (value: unknown): boolean => typeof value === 'string' && has(after, value) && !has(before, value)
      const inputs = snapshot.graph.inputsOf(resource.block, path)
      return [
        ...inputs.variables.filter((name) => isNew(variables[name])),
        ...inputs.expressions.filter(({ literals }) => literals.some(isNew)),
      ]
    }),
  )
  return new Set(found)
}

/** Those of `users` whose provisioners would carry a value of the release, if a renewal ran them. */
export function carryingRelease(users: readonly Resource[], changes: readonly Change[], snapshot: Snapshot): Change[] {
  const release = changes.filter(({ other, certificates }) => other === 'release' && certificates.length === 0)
  const changed = changedValues(
    release.map(({ resource }) => resource),
    snapshot,
  )
  return users
    .filter(({ block }) => {
      const { variables, expressions } = snapshot.graph.inputsOfMeta(block, 'provisioners')
      return [...variables, ...expressions].some((one) => changed.has(one))
    })
    .map((resource) => ({ resource, certificates: [], other: 'release', arguments: ['provisioner'] }))
}
