import { isRecord } from '../base/collections.js'
import { repositoryPath } from '../config/files.js'
import { hasOverriddenBackend } from '../config/settings.js'
import type { Snapshot } from '../inventory/types.js'
import { rootReport, type RootReport } from '../report/report.js'
import type { Finding } from '../rules/finding.js'
import { certificatesOf } from '../rules/judge.js'
import { overriddenBackend } from '../rules/run/backend-overridden.js'
import { clean, underPolicy, type Root } from './root.js'

// A sensitive variable may happen to be a word such as "critical"; scripts depend on these fields.
const OUR_OWN_WORDS = new Set([
  'rule',
  'severity',
  'status',
  'role',
  'outcome',
  'reason',
  'safe',
  'notAfter',
  'renewAt',
])

/** The only way from a root to its report: each finding gets its place, and each text is cleaned. */
export function reportOf(
  root: Root,
  snapshot: Snapshot | undefined,
  findings: readonly Finding[],
  extras: Pick<RootReport, 'failure' | 'preview' | 'rollout'> = {},
): RootReport {
  const { place, settings, workspace } = root
  const overridden = hasOverriddenBackend(place.path, settings)
    ? [overriddenBackend(place.path, settings.configPath)]
    : []
  const distinct = new Map(
    [...findings, ...underPolicy(root, overridden)].map((finding) => [
      `${finding.rule} ${finding.address} ${finding.message}`,
      finding,
    ]),
  )
  const facts = {
    certificates: snapshot ? certificatesOf(snapshot, root.policy) : [],
    findings: [...distinct.values()].map((finding) => ({ ...finding, location: locate(root, finding.address) })),
    ...extras,
  }
  return rootReport({ path: place.path, workspace, environment: place.environment, ...cleanAll(root, facts) })
}

function cleanAll<T>(root: Root, value: T, key = ''): T {
  if (typeof value === 'string') return (OUR_OWN_WORDS.has(key) ? value : clean(root, value)) as T
  if (Array.isArray(value)) return value.map((item: unknown) => cleanAll(root, item)) as T
  return isRecord(value)
    ? (Object.fromEntries(Object.entries(value).map(([name, item]) => [name, cleanAll(root, item, name)])) as T)
    : value
}

function locate({ sources, settings }: Root, address: string): Finding['location'] {
  const [block] = address ? sources.find(address) : []
  const original = block && sources.originalOf(block.file)
  const file = original && repositoryPath(settings.repository, original)
  // A downloaded module is in no pull request.
  return block && file && !/^\.\.|(?:^|\/)\.terraform\//.test(file) ? { file, line: block.line } : undefined
}
