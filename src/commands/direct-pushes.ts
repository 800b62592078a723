// A commit that came with no pull request may have changed the configuration, which no plan shows.
import { resolve } from 'node:path'
import { remembered } from '../base/collections.js'
import type { MergedCommit } from '../github/merged.js'
import { touchedRoots } from '../source/touched.js'
import type { Run } from './run.js'

export class DirectPushes {
  private readonly files = new Map<string, Promise<string[] | undefined>>()

  constructor(private readonly run: Run) {}

  /** The first commit of a repository changes nothing. */
  async touches({ sha, parent, pulls }: MergedCommit, directory: string): Promise<boolean> {
    if (pulls.length > 0 || !parent) return false
    const { settings } = this.run
    const files = await remembered(this.files, sha, async () =>
      (await this.run.github()).changedFiles({ baseSha: parent, headSha: sha }),
    )
    const paths = files?.map((file) => resolve(settings.repository, file))
    return !paths || touchedRoots([directory], paths, settings).length > 0
  }

  async newestAmong(commits: readonly MergedCommit[], directory: string): Promise<string | undefined> {
    for (const commit of commits) if (await this.touches(commit, directory)) return commit.sha
    return undefined
  }
}
