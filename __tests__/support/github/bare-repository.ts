import { join } from 'node:path'
import { scratchDir } from '../cleanup.js'
import { MAINTAINER, emailOf, git, resolveRevision, tryGit } from '../git.js'

export interface Identity {
  name: string
  email: string
  date?: string
}

/** With neither `content` nor `sha`, the path is removed. */
export interface TreeEntry {
  path: string
  mode?: string
  content?: string
  sha?: string | null
}

export const identityOf = (login: string): Identity => ({ name: login, email: emailOf(login) })

const split = (text: string, separator: string) => text.split(separator).filter((part) => part !== '')

/** The git data behind the stand-in. It is real git, so ancestry, merges and differences are not imitated. */
export class BareRepository {
  readonly dir = scratchDir()

  constructor(defaultBranch: string) {
    this.git('init', '--quiet', '--bare', '--template=', `--initial-branch=${defaultBranch}`)
    const tree = this.writeTree(undefined, [{ path: 'README.md', content: '# Infrastructure\n' }])
    this.setRef(`heads/${defaultBranch}`, this.writeCommit(tree, [], 'Initial commit', identityOf(MAINTAINER)))
  }

  git(...args: string[]) {
    return git(this.dir, args)
  }

  resolve(revision: string, type: 'commit' | 'tree' | 'blob' = 'commit') {
    return resolveRevision(this.dir, `${revision}^{${type}}`)
  }

  branch(name: string) {
    return this.resolve(`refs/heads/${name}`)
  }

  branches() {
    return split(this.git('for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads'), '\n')
  }

  /** False for a name that git refuses, or one that collides with another as a file does with a folder. */
  setRef(ref: string, sha: string) {
    return tryGit(this.dir, ['update-ref', `refs/${ref}`, sha]).status === 0
  }

  deleteRef(ref: string) {
    this.git('update-ref', '-d', `refs/${ref}`)
  }

  isAncestor(ancestor: string, descendant: string) {
    return tryGit(this.dir, ['merge-base', '--is-ancestor', ancestor, descendant]).status === 0
  }

  mergeBase(one: string, other: string) {
    return tryGit(this.dir, ['merge-base', one, other]).stdout.toString().trim() || undefined
  }

  writeTree(base: string | undefined, entries: TreeEntry[]) {
    const env = { GIT_INDEX_FILE: join(this.dir, 'scratch-index') }
    const records = entries.map(({ path, mode = '100644', content, sha }) => {
      const blob = content === undefined ? sha : git(this.dir, ['hash-object', '-w', '--stdin'], { input: content })
      return blob ? `${mode} ${blob}\t${path}\0` : `0 ${'0'.repeat(40)}\t${path}\0`
    })
    git(this.dir, ['read-tree', base ?? '--empty'], { env })
    git(this.dir, ['update-index', '-z', '--index-info'], { env, input: records.join('') })
    return git(this.dir, ['write-tree'], { env })
  }

  writeCommit(tree: string, parents: string[], message: string, author: Identity, committer = author) {
    const env = {
      GIT_AUTHOR_NAME: author.name,
      GIT_AUTHOR_EMAIL: author.email,
      GIT_AUTHOR_DATE: author.date,
      GIT_COMMITTER_NAME: committer.name,
      GIT_COMMITTER_EMAIL: committer.email,
      GIT_COMMITTER_DATE: committer.date,
    }
    return git(this.dir, ['commit-tree', tree, ...parents.flatMap((sha) => ['-p', sha])], { env, input: message })
  }

  /** The commits that `git log` selects with `selection`, oldest first. */
  commits(...selection: string[]) {
    const format = ['%H', '%T', '%P', '%an', '%ae', '%at', '%cn', '%ce', '%ct', '%B'].join('%x1f')
    return split(this.git('log', '-z', '--reverse', `--format=${format}`, ...selection, '--'), '\0').map((record) => {
      const [sha, tree, parents, ...rest] = record.split('\x1f')
      const [author, committer] = [rest.slice(0, 3), rest.slice(3, 6)].map(([name, email, seconds]) => ({
        name,
        email,
        date: new Date(Number(seconds) * 1000).toISOString().replace('.000', ''),
      }))
      return { sha, tree, parents: split(parents, ' '), author, committer, message: rest[6].trimEnd() }
    })
  }

  /** What `head` changed since it parted from `base`. */
  changedFiles(base: string, head: string) {
    const statuses: Record<string, string> = { A: 'added', D: 'removed', M: 'modified', R: 'renamed', T: 'changed' }
    const fields = split(this.git('diff', '-z', '--name-status', '--find-renames', `${base}...${head}`), '\0')
    const files = []
    while (fields.length > 0) {
      const status = statuses[fields[0].charAt(0)]
      const [, ...paths] = fields.splice(0, status === 'renamed' ? 3 : 2)
      files.push({ filename: paths.at(-1), status, ...(status === 'renamed' && { previous_filename: paths[0] }) })
    }
    return files
  }

  /** The hunks of one of those files. */
  patch(base: string, head: string, path: string) {
    return /^@@[^]*/m.exec(this.git('diff', `${base}...${head}`, '--', path))?.[0]
  }

  list(tree: string, ...paths: string[]) {
    return split(this.git('--literal-pathspecs', 'ls-tree', '-z', '--long', tree, '--', ...paths), '\0').map((line) => {
      const [mode, type, sha, size] = line.split(/\s+/, 4)
      return { path: line.slice(line.indexOf('\t') + 1), mode, type, sha, size: Number(size) || 0 }
    })
  }

  read(blob: string) {
    const { status, stdout } = tryGit(this.dir, ['cat-file', 'blob', blob])
    return status === 0 ? stdout : undefined
  }
}

export type Commit = ReturnType<BareRepository['commits']>[number]
