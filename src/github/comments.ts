import type { Report } from '../report/report.js'
import { hasSomethingToSay, renderComment } from '../report/formats/summary.js'
import { NO_RETRY, type GitHub } from './client.js'
import { attempt } from './errors.js'
import { marked, readMarker } from './marker.js'

interface Comment {
  id: number
  body?: string
}

/** Ours by marker and by author: anyone can copy a marker. */
async function findComment(github: GitHub, issue_number: number, key: string): Promise<Comment | undefined> {
  const { octokit, repo } = github
  const login = await github.login()
  const comments = await octokit.paginate(octokit.rest.issues.listComments, { ...repo, issue_number, per_page: 100 })
  return comments.find(({ user, body }) => user?.login === login && readMarker(body)?.key === key)
}

export async function addComment(github: GitHub, issue_number: number, key: string, text: string): Promise<void> {
  const { octokit, repo } = github
  await github.createOnce<Comment>(
    async () =>
      (await octokit.rest.issues.createComment({ ...repo, issue_number, body: marked(key, text), ...NO_RETRY })).data,
    () => findComment(github, issue_number, key),
  )
}

/** Keeps one comment on a pull request true. Returns what it did, if anything. */
export function keepComment(
  github: GitHub,
  pullRequest: number,
  key: string,
  report: Report,
  dryRun: boolean,
): Promise<string | undefined> {
  return attempt('comment on the pull request', 'pull-requests: write', async () => {
    const existing = await findComment(github, pullRequest, key)
    const text = renderComment(report)
    if (existing ? readMarker(existing.body)?.body === text : !hasSomethingToSay(report)) return undefined
    if (dryRun) return `Dry run: would ${existing ? 'update the' : 'add a'} comment on pull request ${pullRequest}.`
    if (existing)
      await github.octokit.rest.issues.updateComment({
        ...github.repo,
        comment_id: existing.id,
        body: marked(key, text),
      })
    else await addComment(github, pullRequest, key, text)
    return `${existing ? 'Updated the comment' : 'Commented'} on pull request ${pullRequest}.`
  })
}
