import { code } from '../base/text.js'
import { isRequested, readRequest, requestPath, writeRequest } from '../config/request.js'
import { renderPullRequest } from '../report/issue.js'
import { needsRenewal, rootName, type RootReport } from '../report/report.js'
import type { CertificateFacts } from '../rules/finding.js'
import { itemOf, type Board, type Entry, type Item } from './board.js'
import { NO_RETRY } from './client.js'
import { attempt, forbidsPullRequests, unlessMissing } from './errors.js'
import { escalation } from './escalation.js'
import type { Audience } from './issues.js'
import { NO_MEMORY, digest, marked } from './marker.js'

const FORBIDDEN =
  'This repository does not let Actions open pull requests, so certgate keeps an issue instead. To change that, turn on ' +
  '"Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General, or give an App token.'

export interface PullRequestState {
  number?: number
  /** A pull request that certgate keeps up to date tells of this root. */
  covers: boolean
  /** Due, but a person closed their pull request. */
  declined: CertificateFacts[]
  /** Why there is none, for the issue to say. */
  obstacle?: string
}

function identityOf({ address, fingerprint, notAfter }: CertificateFacts): string {
  return digest(address, fingerprint ?? notAfter)
}

/** The renewal pull request of one root. */
export class RenewalPullRequest {
  private readonly key: string
  private readonly branch: string

  constructor(
    private readonly board: Board,
    private readonly root: RootReport,
    private readonly audience: Audience,
    private readonly now: number,
  ) {
    this.key = digest('pull request', root.path, root.workspace)
    const slug = rootName(root)
      .replace(/[^\w-]+/g, '-')
      .replace(/^-|-$/g, '')
      .slice(0, 60)
    this.branch = `certgate/renew-${slug ? `${slug}-` : ''}${this.key.slice(0, 6)}`
  }

  async keep(): Promise<PullRequestState> {
    const { board, root } = this
    const open = await board.find(this.key)
    if (root.verdict === 'error') return { number: open?.number, covers: false, declined: [] }
    const raised = new Set(
      root.findings
        .filter(({ rule, severity }) => severity !== 'notice' && /^certificate-(?:due|expired)$/.test(rule))
        .map(({ address }) => address),
    )
    const due = root.certificates.filter((one) => needsRenewal(one) && one.renewable && raised.has(one.address))
    if (due.length === 0 && !open) return { covers: false, declined: [] }

    const approved =
      due.length > 0 ? readRequest(root, await board.github.readFromDefaultBranch(requestPath(root))) : []
    const history = due.length > 0 ? await this.history() : []
    const refused = history
      .filter(({ item, merged }) => item && !item.open && !merged && !item.memory.withdrawn)
      .flatMap(({ item }) => item?.memory.subjects ?? [])
    const waiting = due.filter((one) => !isRequested(approved, one))
    const declined = open
      ? waiting.filter((one) => refused.includes(identityOf(one)) && !open.memory.subjects.includes(identityOf(one)))
      : waiting.filter((one) => refused.includes(identityOf(one)))
    const wanted = waiting.filter((one) => !declined.includes(one))
    if (open && (await this.hasOthersCommits(open)))
      return {
        number: open.number,
        covers: false,
        declined: waiting.filter((one) => !wanted.includes(one) || open.memory.subjects.includes(identityOf(one))),
      }
    if (wanted.length === 0) {
      if (open) await this.withdraw(open)
      return { covers: false, declined }
    }
    if (!open && history.some(({ state }) => state === 'open'))
      return { covers: false, declined, obstacle: `Someone else's pull request uses the branch ${code(this.branch)}.` }
    // What is approved and not yet renewed stays in the file, or merging would take its approval away.
    const request = writeRequest(
      root,
      due.filter((one) => !declined.includes(one)),
    )
    const { seen, comment } = escalation(root, open?.memory ?? NO_MEMORY, this.now)
    const entry = {
      key: this.key,
      ...renderPullRequest(root, wanted, this.now),
      memory: { ...NO_MEMORY, seen, subjects: wanted.map(identityOf).sort() },
    }
    if (!open) return { declined, ...(await this.create(entry, request)) }
    if ((await board.github.readFile(requestPath(root), `refs/heads/${this.branch}`)) !== request) {
      await board.write(`update the request of pull request ${open.number}`, 'contents: write', () =>
        this.commit(request),
      )
    }
    if (comment) await board.comment(open, comment)
    await board.edit(open, entry)
    return { number: open.number, covers: true, declined }
  }

  /** Every pull request that was ever made from the branch. */
  private history(): Promise<{ item?: Item; state: string; merged: boolean }[]> {
    const { github } = this.board
    const { octokit, repo } = github
    return attempt('list pull requests', 'pull-requests: write', async () => {
      const login = await github.login()
      const all = await octokit.paginate(octokit.rest.pulls.list, {
        ...repo,
        state: 'all',
        head: `${repo.owner}:${this.branch}`,
        per_page: 100,
      })
      return all.map((pull) => ({
        item: itemOf(pull, login, true),
        state: pull.state,
        merged: pull.merged_at !== null,
      }))
    })
  }

  private hasOthersCommits({ number }: Item): Promise<boolean> {
    const { github } = this.board
    return attempt('read the pull request', 'pull-requests: write', async () => {
      const login = await github.login()
      const { data } = await github.octokit.rest.pulls.listCommits({ ...github.repo, pull_number: number, per_page: 2 })
      // certgate always leaves exactly one commit, which also tells its own from a person's with the same token.
      return data.length > 1 || data.some(({ author }) => author?.login !== login)
    })
  }

  /** One commit on top of the default branch. With no author given, GitHub signs it. */
  private async commit(request: string): Promise<void> {
    const { github } = this.board
    const { repo } = github
    const { git } = github.octokit.rest
    const parent = (await git.getRef({ ...repo, ref: `heads/${await github.defaultBranch()}` })).data.object.sha
    const base_tree = (await git.getCommit({ ...repo, commit_sha: parent })).data.tree.sha
    const tree = await git.createTree({
      ...repo,
      base_tree,
      tree: [{ path: requestPath(this.root), mode: '100644', type: 'blob', content: request }],
    })
    const { sha } = (
      await git.createCommit({
        ...repo,
        message: 'Request a certificate renewal',
        tree: tree.data.sha,
        parents: [parent],
      })
    ).data
    const ref = `heads/${this.branch}`
    const find = async (): Promise<unknown> => unlessMissing(git.getRef({ ...repo, ref }))
    if (await find()) await git.updateRef({ ...repo, ref, sha, force: true })
    else await github.createOnce(() => git.createRef({ ...repo, ref: `refs/${ref}`, sha, ...NO_RETRY }), find)
  }

  private async deleteBranch(): Promise<void> {
    const { octokit, repo } = this.board.github
    await octokit.rest.git.deleteRef({ ...repo, ref: `heads/${this.branch}` })
  }

  private async create(
    { key, title, body, memory }: Entry,
    request: string,
  ): Promise<Omit<PullRequestState, 'declined'>> {
    const { github } = this.board
    const { octokit, repo } = github
    let obstacle: string | undefined
    const number = await this.board.write(
      `open the pull request ${code(title)}`,
      'contents: write, pull-requests: write',
      async () => {
        await this.commit(request)
        const pull = {
          ...repo,
          title,
          body: marked(key, body, memory),
          head: this.branch,
          base: await github.defaultBranch(),
          ...NO_RETRY,
        }
        try {
          return await github.createOnce(
            async () => (await octokit.rest.pulls.create(pull)).data.number,
            async () => (await this.history()).find(({ item }) => item?.open)?.item?.number,
          )
        } catch (thrown) {
          await this.deleteBranch().catch(() => undefined)
          if (!forbidsPullRequests(thrown)) throw thrown
          obstacle = FORBIDDEN
          return undefined
        }
      },
    )
    if (obstacle) this.board.notes.splice(-1, 1, obstacle)
    if (number) await this.decorate(number)
    return { number, covers: !obstacle, obstacle }
  }

  /** The pull request stands even if a label or a reviewer is refused. */
  private async decorate(number: number): Promise<void> {
    const { octokit, repo } = this.board.github
    const { labels, reviewers } = this.audience
    const teams = reviewers.filter((name) => name.includes('/')).map((name) => name.replace(/.*\//, ''))
    const people = reviewers.filter((name) => !name.includes('/'))
    const refused = (what: string) => (): void => {
      this.board.notes.push(`GitHub refused the ${what} of pull request ${number}. Check them in certgate.yml.`)
    }
    if (labels.length > 0)
      await octokit.rest.issues.addLabels({ ...repo, issue_number: number, labels }).catch(refused('labels'))
    if (reviewers.length === 0) return
    await octokit.rest.pulls
      .requestReviewers({ ...repo, pull_number: number, reviewers: people, team_reviewers: teams })
      .catch(refused('reviewers'))
  }

  private async withdraw(open: Item): Promise<void> {
    const body = `**This renewal is no longer needed.**\n\n${open.body}`
    await this.board.edit(open, { ...open, body, memory: { ...open.memory, withdrawn: true } }, 'closed')
    await this.board.write(`delete the branch ${code(this.branch)}`, 'contents: write', () => this.deleteBranch())
  }
}
