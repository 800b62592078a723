// `require-reviewed-plan`: `plan` records what it showed, and `apply` holds its own plan to that.
import { lazy } from '../base/collections.js'
import { badInput, failureOf } from '../base/errors.js'
import { code } from '../base/text.js'
import { locationOf } from '../estate/remote-state.js'
import { MergedPullRequests, type AppliedRoot, type Merged, type MergedCommit } from '../github/merged.js'
import type { Snapshot } from '../inventory/types.js'
import { rootName, type RootReport } from '../report/report.js'
import { volatileIn } from '../plan/compare.js'
import { unreviewedIn, type Unreviewed } from '../review/compare.js'
import { changesOutput, readDigest, writeDigests, type PlanDigest } from '../review/digest.js'
import type { Circumstances } from '../review/excuses.js'
import { changeLines, planChangedFindings } from '../review/wording.js'
import { outputsRead, writtenBy, type Written } from '../review/written.js'
import type { Reviews } from '../rollout/before-release.js'
import { plan, type OpenRoot, type Planned } from '../rollout/open-root.js'
import { nameOfRoot } from '../rollout/other-roots.js'
import { cleanAll } from '../rollout/root-report.js'
import type { Root } from '../rollout/root.js'
import type { Finding } from '../rules/finding.js'
import { backendOf } from '../source/backend.js'
import { checkedOutCommit } from '../source/git.js'
import { placeOf } from './approval.js'
import type { Base } from './base-policy.js'
import { DirectPushes } from './direct-pushes.js'
import type { Run } from './run.js'

const MOST_SHOWN = 5000
const NO_COMMENT = 'With `notify: none`, `plan` posts no comment, and so records no review.'

function repositoryName(): string {
  return process.env.GITHUB_REPOSITORY?.toLowerCase() ?? ''
}

/** For the report of `plan`. */
export function reviewOf(
  { run, sha: base }: Base,
  root: Root,
  snapshot: Snapshot | undefined,
): Pick<RootReport, 'review'> {
  const { 'require-reviewed-plan': isRequired, 'plan-key': key } = run.settings.options
  const { pullRequest, headSha: head } = run.front.event
  if ((!isRequired && key === undefined) || !pullRequest || !head || !snapshot || snapshot.plan.errored) return {}
  const lines = changeLines(snapshot)
  const subject = {
    repository: repositoryName(),
    pullRequest,
    head,
    root: nameOfRoot(root),
    base,
    state: stateOf(root),
  }
  if (run.settings.config.notify === 'none' && !run.notifies && !run.notes.includes(NO_COMMENT))
    run.notes.push(NO_COMMENT)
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
  private readonly checked = new Map<string, AppliedRoot & { directory: string }>()
  private readonly pushes: DirectPushes

  constructor(
    private readonly run: Run,
    private readonly hasLaterRoots: boolean,
  ) {
    this.pushes = new DirectPushes(run)
  }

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
    const key = this.run.settings.options['plan-key']
    const place = { ...placeOf(root), state: stateOf(root), directory: root.place.directory }
    this.checked.set(name, place)
    const written = [...this.written].flatMap(([other, values]) => (other === name ? [] : values))
    const given: Circumstances = { journal: root.history.journal, written, volatile: [] }
    const digests: PlanDigest[] = []
    const ofOthers: PlanDigest[] = []
    const compare = (more?: Partial<Circumstances>): Unreviewed[] =>
      unreviewedIn(planned, digests, { ...given, ...more, root: name, key })
    const gaps = this.run.settings.config.notify === 'none' ? [NO_COMMENT] : []
    const withNoExcuse = (): Unreviewed[] => compare({ isEdited: true })
    if (withNoExcuse().length === 0) return []
    let pushed: string | undefined
    try {
      const merged = await this.merged()
      // Most often the newest pull request showed it all.
      for await (const pull of merged.unapplied(place)) {
        const { found, others, gap } = this.digestsOf(pull, name, place.state)
        digests.push(...found)
        ofOthers.push(...others)
        gaps.push(gap ? `Pull request ${pull.number} ${gap}.` : '')
        if (found.length > 0 && withNoExcuse().length === 0) return []
      }
      if (gaps.length === 0) gaps.push('No pull request has been merged since the last apply.')
      pushed = await this.pushes.newestAmong(await unshown(merged, place, digests, ofOthers), place.directory)
    } catch (thrown) {
      const { message, remedy } = failureOf(thrown)
      return planChangedFindings(withNoExcuse(), [`The reviews could not be read. ${message} ${remedy}`])
    }
    // The other root may have been applied by an earlier try, or by another job.
    const outputs = outputsRead(planned).filter((output) => ofOthers.some((one) => changesOutput(one, output, key)))
    if (outputs.length > 0) written.push({ outputs, values: [] })
    let left = compare()
    if (left.some(({ readsData }) => readsData)) {
      const again = await plan(root, 'again, to see which data sources vary', planned.options)
      left = compare({ volatile: volatileIn(planned.plan, again.plan) })
    }
    if (left.length > 0 || !pushed) return planChangedFindings(left, gaps.filter(Boolean))
    return planChangedFindings(withNoExcuse(), [
      `The commit ${pushed.slice(0, 7)} changed this root's files with no pull request, so even a change that is in every plan needs a review.`,
    ])
  }

  private digestsOf(
    { number, head, digests }: Merged,
    root: string,
    state: string | undefined,
  ): { found: PlanDigest[]; others: PlanDigest[]; gap?: string } {
    const read = digests.map((text) => readDigest(text, this.run.settings.options['plan-key']))
    const whole = read.filter((one) => typeof one !== 'string')
    const isOfPull = (one: PlanDigest): boolean => one.repository === repositoryName() && one.pullRequest === number
    const current = whole.filter((one) => isOfPull(one) && one.head === head)
    const found = current.filter((one) => one.root === root && (one.state ?? state) === (state ?? one.state))
    const others = current.filter((one) => one.root !== root)
    const unread = read.find((one) => typeof one === 'string')
    if (unread !== undefined || found.length > 0) return { found, others, gap: unread }
    const ofRoot = whole.filter((one) => one.root === root)
    const gap = ofRoot.some((one) => current.includes(one))
      ? 'was checked against another state, by its `backend-config`'
      : ofRoot.some(isOfPull)
        ? 'was merged before its last commit was checked'
        : ofRoot.length > 0
          ? 'has the digest of another pull request'
          : `showed no change in ${code(root)}, or its \`plan\` step lacks \`require-reviewed-plan\` or could not comment`
    return { found, others, gap }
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
      async () => {
        const merged = await this.merged()
        const roots = applied.map((report) => this.checked.get(rootName(report)) ?? report)
        const pushed: AppliedRoot[] = []
        for await (const newest of merged.commits()) {
          for (const root of this.checked.values())
            if (await this.pushes.touches(newest, root.directory)) pushed.push(root)
          break
        }
        await merged.markApplied(roots, pushed)
      },
    )
  }
}

/** The commits that were neither applied nor under a plan of this root that was reviewed, newest first. */
async function unshown(
  merged: MergedPullRequests,
  root: AppliedRoot,
  digests: readonly PlanDigest[],
  ofOthers: readonly PlanDigest[],
): Promise<MergedCommit[]> {
  const { commits, ends } = await merged.commitsSince(
    root,
    digests.flatMap(({ base }) => base ?? []),
  )
  // Before its first apply, only what came after the first review of any root counts.
  const first = ends ? -1 : commits.findLastIndex(({ sha }) => ofOthers.some(({ base }) => base === sha))
  return first < 0 ? commits : commits.slice(0, first)
}

/** Only where `backend-config` may give one folder several states. */
function stateOf({ place, sources, workspace, settings }: Root): string | undefined {
  const backend = place.backendConfig.length > 0 ? backendOf(place, sources, workspace) : undefined
  const { key, bucket } = backend ? locationOf(backend, { top: settings.repository, path: place.path, workspace }) : {}
  return key && [key, bucket].join()
}
