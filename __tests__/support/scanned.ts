// The report of a root, made in process as `scan` makes it from a refresh-only plan.
import { parseOptions } from '../../src/config/options.js'
import { loadSettings, policyFor, rootsAt } from '../../src/config/settings.js'
import { parsePlan } from '../../src/plan/parse.js'
import { wholeReport, type RootReport } from '../../src/report/report.js'
import { parseReport } from '../../src/report/stored.js'
import { factsOf } from '../../src/rollout/facts.js'
import { reportOf } from '../../src/rollout/root-report.js'
import { check, rootAt, snapshotOf } from '../../src/rollout/root.js'
import { STATE_RULES } from '../../src/rules/registry.js'
import { NOW } from './judge.js'
import { refreshText, type Planned } from './plan-builder.js'

export function scanned(path: string, resources: Planned[], { now = NOW, owners = [] as string[], config = {} } = {}) {
  const settings = { ...loadSettings(parseOptions({ now: new Date(now).toISOString() })), config }
  const [place] = rootsAt(`${settings.repository}/${path}`, settings)
  const root = rootAt({ ...place, owners }, settings, policyFor(config, path))
  const snapshot = snapshotOf(root, parsePlan(refreshText(resources)))
  return reportOf(root, snapshot, check(root, STATE_RULES, snapshot), { facts: factsOf(root, snapshot) })
}

/** As it is after it was saved and read again. */
export function savedReport(roots: RootReport[], now = NOW) {
  const report = wholeReport({ command: 'scan', now: new Date(now).toISOString(), roots, notes: [] })
  return parseReport('report', JSON.stringify(report))
}
