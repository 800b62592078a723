import { append, lazy, reachable } from '../base/collections.js'
import type { Configuration } from './configuration.js'
import type { Plan } from './types.js'

/** `[dependant, dependency]`. Either end may be a block, or anything else in Terraform's graph. */
export type Edge = readonly [string, string]

/** Which blocks depend on which. Like Terraform's own ordering, it knows nothing of instances. */
export class Dependencies {
  private readonly edges = lazy(() => this.collect())

  constructor(
    private readonly plan: Plan,
    private readonly configuration: Configuration,
    private readonly graph: readonly Edge[] = [],
  ) {}

  private collect(): Record<'up' | 'down', Map<string, string[]>> {
    const up = new Map<string, string[]>()
    const down = new Map<string, string[]>()
    const add = (dependant: string, dependency: string): void => {
      if (dependant === dependency) return
      append(up, dependant, dependency)
      append(down, dependency, dependant)
    }
    for (const [dependant, dependency] of this.graph) add(dependant, dependency)
    for (const block of this.configuration.blocks.keys()) {
      for (const target of this.configuration.references(block).targets) add(block, target.block)
    }
    // The state sees through locals, which the configuration does not. Instances mostly repeat one another.
    const last = new Map<string, readonly string[]>()
    for (const { block, dependsOn } of this.plan.resources) {
      const previous = last.get(block)
      if (previous?.length === dependsOn.length && previous.every((one, at) => one === dependsOn[at])) continue
      last.set(block, dependsOn)
      for (const dependency of dependsOn) add(block, dependency)
    }
    return { up, down }
  }

  above(blocks: Iterable<string>): Set<string> {
    return reachable(blocks, (block) => this.edges().up.get(block) ?? [])
  }

  below(blocks: Iterable<string>): Set<string> {
    return reachable(blocks, (block) => this.edges().down.get(block) ?? [])
  }
}

/** Reads the output of `terraform graph`, in its resources-only form or its full one. */
export function parseGraph(dot: string): Edge[] {
  const node = (quoted: string): string => quoted.replace(/^\[root\] /, '').replace(/ \((?:expand|destroy)\)$/, '')
  return Array.from(dot.matchAll(/^\s*"((?:[^"\\]|\\.)*)" -> "((?:[^"\\]|\\.)*)"/gm), ([, from = '', to = '']) => [
    node(from),
    node(to),
  ])
}
