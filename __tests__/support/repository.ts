import { scratchDir } from './cleanup.js'
import { Folder, type Files } from './folder.js'
import { git } from './git.js'
import { Root, type RootOptions } from './root.js'

/** A user's checkout, in a temporary folder. */
export class Repository extends Folder {
  constructor(files: Files = {}) {
    super(scratchDir())
    this.git('init', '--quiet', '--template=', '--initial-branch=main')
    this.write({ '.git/info/exclude': '.terraform/\n*.tfstate\n*.tfstate.*\n', ...files })
  }

  git(...args: string[]) {
    return git(this.dir, args)
  }

  /** Commits everything, and returns the commit's SHA. */
  commit(message = 'Change') {
    this.git('add', '--all')
    this.git('commit', '--quiet', '--allow-empty', '--message', message)
    return this.git('rev-parse', 'HEAD')
  }

  root(path = '.', options: RootOptions = {}) {
    return new Root(this, path, options)
  }
}

/** A root module at the top of a new repository. */
export function createRoot(files: Files, options: RootOptions = {}) {
  return new Repository(files).root('.', options)
}
