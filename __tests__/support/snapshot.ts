import { takeSnapshot } from '../../src/inventory/snapshot.js'
import { parsePlan } from '../../src/plan/parse.js'
import { Sources } from '../../src/source/sources.js'
import { scratchDir } from './cleanup.js'
import { Folder, type Files } from './folder.js'
import { NOW } from './judge.js'
import { planText, type Planned } from './plan-builder.js'

/** A plan together with its root's HCL, which needs `beforeAll(loadHclParser)`. */
export function snapshotWith(files: Files, resources: Planned[] = [], variables: Record<string, unknown> = {}) {
  const sources = new Sources(new Folder(scratchDir()).write(files).dir)
  const values = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, { value }]))
  const plan = parsePlan(JSON.stringify({ ...JSON.parse(planText(resources)), variables: values }))
  return takeSnapshot(plan, { now: NOW, source: () => sources.module() })
}
