// The pull requests that led to a commit, and what certgate's comments on them say.
import { remembered, unique } from '../base/collections.js'
import { codeList } from '../base/text.js'
import { digestsIn } from '../report/formats/review.js'
import { prose } from '../report/formats/markdown.js'
import { rootName, type RootIdentity } from '../report/report.js'
import type { GitHub } from './client.js'
import { addComment, ownComments } from './comments.js'
import { parentsOf } from './commits.js'
import { attempt } from './errors.js'
import { NO_MEMORY, digest, rootKey } from './marker.js'

export const MOST_COMMITS = 100

export interface Merged {
  number: number
  /** Its last commit. */
  head: string
  /** Of the plans of any root, not yet checked in any way. */
  digests: string[]
  /** The keys of the roots that have been applied up to it. */
  applied: string[]
}

/** Reads only as far back as it is asked to, and each commit once for all roots. */
export class MergedPullRequests {
  private readonly pulls = new Map<number, Promise<Merged>>()
  private readonly ofCommit = new Map<string, Promise<Merged[]>>()
  private readonly parents = new Map<string, Promise<string[] | undefined>>()

  constructor(
    private readonly github: GitHub,
    private readonly commit: string,
    private readonly branch: string,
  ) {}

  /** Newest first. */
  private async *all(): AsyncIterable<Merged> {
    const seen = new Set<Merged>()
    let sha: string | undefined = this.commit
    for (let count = 0; sha && count < MOST_COMMITS; count++) {
      const commit: string = sha
      for (const pull of await remembered(this.ofCommit, commit, () => this.mergedBy(commit))) {
        if (!seen.has(pull)) yield pull
        seen.add(pull)
      }
      sha = (await remembered(this.parents, commit, () => parentsOf(this.github, commit)))?.[0]
    }
  }

  /** Those that were merged since the root was last applied, newest first. */
  async *unapplied(root: RootIdentity): AsyncIterable<Merged> {
    for await (const pull of this.all()) {
      if (pull.applied.includes(rootKey('applied', root))) return
      yield pull
    }
  }

  private mergedBy(sha: string): Promise<Merged[]> {
    const { octokit, repo } = this.github
    return attempt('read the merged pull requests', 'pull-requests: write', async () => {
      const list = octokit.rest.repos.listPullRequestsAssociatedWithCommit
      const pulls = await octokit.paginate(list, { ...repo, commit_sha: sha, per_page: 100 })
      return Promise.all(
        pulls
          .filter(({ merged_at, base }) => merged_at && base.ref === this.branch)
          .map(({ number, head }) => remembered(this.pulls, number, () => this.read(number, head.sha))),
      )
    })
  }

  private async read(number: number, head: string): Promise<Merged> {
    const comments = await ownComments(this.github, number)
    return {
      number,
      head,
      digests: comments.flatMap(({ body }) => digestsIn(body)),
      applied: comments.flatMap(({ key, memory }) => (key === appliedKey(memory.subjects) ? memory.subjects : [])),
    }
  }

  /** Says so on the newest pull request, after which no review up to it counts for these roots. */
  async markApplied(roots: readonly RootIdentity[]): Promise<void> {
    for await (const { number, applied } of this.all()) {
      const fresh = roots.filter((root) => !applied.includes(rootKey('applied', root)))
      if (fresh.length === 0) return
      const subjects = unique(fresh.map((root) => rootKey('applied', root)))
      const text = prose(`certgate applied ${codeList(fresh.map(rootName), 20)} at ${this.commit.slice(0, 7)}.`)
      return attempt('comment on the pull request', 'pull-requests: write', () =>
        addComment(this.github, number, appliedKey(subjects), text, { ...NO_MEMORY, subjects }),
      )
    }
  }
}

function appliedKey(subjects: readonly string[]): string {
  return digest('applied', subjects)
}
