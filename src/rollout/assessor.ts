import { resolve } from 'node:path'
import { isRecord } from '../base/collections.js'
import { capped } from '../base/text.js'
import { repositoryPath } from '../config/files.js'
import type { Root, Settings } from '../config/settings.js'
import { takeSnapshot } from '../inventory/snapshot.js'
import type { Snapshot } from '../inventory/types.js'
import { scrub, withoutSecrets } from '../plan/scrub.js'
import { secretsOf, sensitiveVariables } from '../plan/secrets.js'
import type { Plan } from '../plan/types.js'
import { rootReport, type RootReport } from '../report/report.js'
import type { Finding } from '../rules/finding.js'
import { certificatesOf, checkSnapshot } from '../rules/judge.js'
import { applyPolicy, type Policy } from '../rules/policy.js'
import type { Handshake, Rule } from '../rules/rule.js'
import { localSecrets } from '../source/local-secrets.js'
import { Sources } from '../source/sources.js'

const LONGEST_TEXT = 4000

export type Extras = Pick<RootReport, 'failure' | 'preview' | 'rollout'>

/** Judges the plans of one root: gives the pure rules the clock, the files and the repository's policy. */
export class Assessor {
  readonly sources: Sources
  readonly workspace: string
  /** Replaced by the running tool's own, which knows more secrets. */
  scrub?: (texts: readonly string[]) => string[]
  private secrets: string[] = []

  constructor(
    readonly root: Root,
    readonly settings: Settings,
    readonly policy: Policy,
  ) {
    this.sources = new Sources(root.directory, root.tool)
    this.workspace = root.workspace ?? this.sources.selectedWorkspace()
  }

  now(): number {
    return this.settings.options.now ?? Date.now()
  }

  snapshot(plan: Plan, intent?: Snapshot): Snapshot {
    const { due, critical, 'ca-due': caDue } = this.settings.config.thresholds ?? {}
    const versions = this.sources.lockedVersions()
    const snapshot = takeSnapshot(plan, { now: this.now(), thresholds: { due, caDue, critical }, versions, intent })
    if (plan.variables) this.secrets = sensitiveVariables(plan, snapshot.configuration)
    else if (plan.errored && this.secrets.length === 0) this.secrets = this.declaredSecrets()
    return snapshot
  }

  /** For a plan that failed before it could say which variables are sensitive. */
  private declaredSecrets(): string[] {
    const { directory, varFiles } = this.root
    const files = varFiles.flatMap((file) => [resolve(directory, file), resolve(file)])
    const found: string[] = []
    const source = localSecrets(this.sources, files, [])
    source((text, _name, sensitive) => sensitive && found.push(text))
    return found
  }

  /** Findings as the rules give them, before the policy. */
  examine(rules: readonly Rule[], snapshot: Snapshot, handshakes: readonly Handshake[] = []): Finding[] {
    return checkSnapshot(
      snapshot,
      {
        scanning: this.settings.options.command === 'scan',
        handshakes,
        slowRollout: this.settings.config.thresholds?.['slow-rollout'],
        sourceOf: (address) => this.sources.find(address)[0]?.body,
        scrub: this.scrub ?? ((texts) => scrub(texts, [secretsOf(snapshot.plan), localSecrets(this.sources, [], [])])),
      },
      rules,
    )
  }

  weigh(findings: readonly Finding[]): Finding[] {
    return applyPolicy(findings, this.policy, this.now())
  }

  judge(rules: readonly Rule[], snapshot: Snapshot, handshakes?: readonly Handshake[]): Finding[] {
    return this.weigh(this.examine(rules, snapshot, handshakes))
  }

  clean(text: string): string {
    return capped(withoutSecrets(text, this.secrets), LONGEST_TEXT)
  }

  report(snapshot: Snapshot | undefined, findings: readonly Finding[], extras: Extras = {}): RootReport {
    const distinct = new Map(
      findings.map((finding) => [`${finding.rule} ${finding.address} ${finding.message}`, finding]),
    )
    const facts = {
      certificates: snapshot ? certificatesOf(snapshot, this.policy) : [],
      findings: [...distinct.values()].map((finding) => ({ ...finding, location: this.locate(finding.address) })),
      ...extras,
    }
    return rootReport({ path: this.root.path, workspace: this.workspace, ...this.cleanAll(facts) })
  }

  private cleanAll<T>(value: T, key = ''): T {
    if (typeof value === 'string') return (OUR_OWN_WORDS.has(key) ? value : this.clean(value)) as T
    if (Array.isArray(value)) return value.map((item: unknown) => this.cleanAll(item)) as T
    return isRecord(value)
      ? (Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.cleanAll(item, name)])) as T)
      : value
  }

  private locate(address: string): Finding['location'] {
    const [block] = address ? this.sources.find(address) : []
    const file = block && repositoryPath(this.settings.repository, block.file)
    // A downloaded module is in no pull request.
    return block && file && !/^\.\.|(?:^|\/)\.terraform\//.test(file) ? { file, line: block.line } : undefined
  }
}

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
