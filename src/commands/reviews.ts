// `require-reviewed-plan`: `plan` records what it showed, and `apply` holds its own plan to that.
import { lazy } from '../base/collections.js'
import { badInput, failureOf } from '../base/errors.js'
import { code } from '../base/text.js'
import { MergedPullRequests, type Merged } from '../github/merged.js'
import type { Snapshot } from '../inventory/types.js'
import type { RootReport } from '../report/report.js'
import { volatileIn } from '../plan/compare.js'
import { unreviewedIn, type Unreviewed } from '../review/compare.js'
import { readDigest, writeDigests, type PlanDigest } from '../review/digest.js'
import { changeLines, planChangedFindings } from '../review/wording.js'
import { writtenBy, type Written } from '../review/written.js'
import type { Reviews } from '../rollout/before-release.js'
import { plan, type OpenRoot, type Planned } from '../rollout/open-root.js'
import { nameOfRoot } from '../rollout/other-roots.js'
import { cleanAll } from '../rollout/root-report.js'
import type { Root } from '../rollout/root.js'
import type { Finding } from '../rules/finding.js'
import { checkedOutCommit } from '../source/git.js'
import { placeOf } from './approval.js'
import type { Run } from './run.js'

const MOST_SHOWN = 100

function repositoryName(): string {
  return process.env.GITHUB_REPOSITORY?.toLowerCase() ?? ''
}

/** For the report of `plan`. */
export function reviewOf(run: Run, root: Root, snapshot: Snapshot | undefined): Pick<RootReport, 'review'> {
  const { 'require-reviewed-plan': isRequired, 'plan-key': key } = run.settings.options
  const { pullRequest, headSha: head } = run.front.event
  if ((!isRequired && key === undefined) || !pullRequest || !head || !snapshot || snapshot.plan.errored) return {}
  const lines = changeLines(snapshot)
  const subject = { repository: repositoryName(), pullRequest, head, root: nameOfRoot(root) }
  const digests = lines.length > 0 ? writeDigests(snapshot, subject, key) : []
  return { review: { count: lines.length, changes: cleanAll(root, lines.slice(0, MOST_SHOWN)), digests } }
}

/** For `apply`. Undefined where no review is required. */
export function reviewsFor(run: Run, hasLaterRoots: boolean): MergedReviews | undefined {
  const { options } = run.settings
  if (!options['require-reviewed-plan']) return undefined
  if (!run.front.online)
    throw badInput('`require-reviewed-plan` reads the merged pull requests on GitHub.', 'Add `--github`.')
  return new MergedReviews(run, hasLaterRoots)
}

export class MergedReviews implements Reviews {
  private readonly written = new Map<string, Written>()

  constructor(
    private readonly run: Run,
    private readonly hasLaterRoots: boolean,
  ) {}

  private readonly merged = lazy(async () => {
    const { sha, ref } = this.run.front.event
    const github = await this.run.github()
    const commit = checkedOutCommit(this.run.settings.repository) ?? sha
    if (!commit) throw badInput('The checkout has no commit.', 'Run `apply` in a clone of the repository.')
    const branch = /^refs\/heads\/(.+)/.exec(ref ?? '')?.[1] ?? (await github.defaultBranch())
    return new MergedPullRequests(github, commit, branch)
  })

  async check(root: OpenRoot, planned: Planned): Promise<Finding[]> {
    const name = nameOfRoot(root)
    const written = [...this.written].flatMap(([other, values]) => (other === name ? [] : values))
    const given = { root: name, key: this.run.settings.options['plan-key'], journal: root.history.journal, written }
    const digests: PlanDigest[] = []
    const compare = (volatile: string[] = []): Unreviewed[] => unreviewedIn(planned, digests, { ...given, volatile })
    const gaps: string[] = []
    let left = compare()
    try {
      // Most often the newest pull request showed it all.
      for await (const pull of left.length > 0 ? (await this.merged()).unapplied(placeOf(root)) : []) {
        const { found, gap } = this.digestsOf(pull, name)
        digests.push(...found)
        gaps.push(gap ? `Pull request ${pull.number} ${gap}.` : '')
        if (found.length > 0 && (left = compare()).length === 0) break
      }
      if (gaps.length === 0) gaps.push('No pull request has been merged since the last apply.')
    } catch (thrown) {
      const { message, remedy } = failureOf(thrown)
      gaps.unshift(`The reviews could not be read. ${message} ${remedy}`)
    }
    if (left.some(({ readsData }) => readsData)) {
      const again = await plan(root, 'again, to see which data sources vary', planned.options)
      left = compare(volatileIn(planned.plan, again.plan))
    }
    return planChangedFindings(left, gaps.filter(Boolean))
  }

  private digestsOf({ number, head, digests }: Merged, root: string): { found: PlanDigest[]; gap?: string } {
    const read = digests.map((text) => readDigest(text, this.run.settings.options['plan-key']))
    const ofRoot = read.filter((one) => typeof one !== 'string').filter((one) => one.root === root)
    const ofPull = ofRoot.filter((one) => one.repository === repositoryName() && one.pullRequest === number)
    const found = ofPull.filter((one) => one.head === head)
    const [unread] = read.filter((one) => typeof one === 'string')
    if (unread !== undefined || found.length > 0) return { found, gap: unread }
    if (ofPull.length > 0) return { found, gap: 'was merged before its last commit was checked' }
    if (ofRoot.length > 0) return { found, gap: 'has the digest of another pull request' }
    return { found, gap: `showed no change in ${code(root)}, or its \`plan\` step lacks \`require-reviewed-plan\`` }
  }

  async noteApplied(root: OpenRoot, { plan: applied }: Planned): Promise<void> {
    if (this.hasLaterRoots) this.written.set(nameOfRoot(root), writtenBy(applied, await root.tool.state()))
  }

  /** A review counts until its root has been applied whole. */
  async close(reports: readonly RootReport[]): Promise<void> {
    const applied = reports.filter(({ failure, rollout }) => rollout && !failure)
    if (applied.length === 0 || this.run.settings.options['dry-run']) return
    await this.run.optionally(
      'The merged pull requests were not marked as applied, so their reviews still count.',
      async () => (await this.merged()).markApplied(applied),
    )
  }
}
