import { homedir } from 'node:os'
import { join } from 'node:path'
import pLimit from 'p-limit'
import { lazy } from '../base/collections.js'
import { badInput, failureOf, type Failure } from '../base/errors.js'
import { timestamp } from '../base/time.js'
import { noSuchEnvironment } from '../config/environments.js'
import type { Config } from '../config/schema.js'
import { policyFor, rootsAt, type Root as Place, type Settings } from '../config/settings.js'
import { Board } from '../github/board.js'
import { GitHub } from '../github/client.js'
import type { WorkflowEvent } from '../github/event.js'
import { rootName, rootReport, wholeReport, type Report, type RootReport } from '../report/report.js'
import { openRoot, type OpenRoot } from '../rollout/open-root.js'
import { reportOf } from '../rollout/root-report.js'
import { rootAt, type Root } from '../rollout/root.js'
import { chooseDirectories } from '../source/discovery.js'
import { withSelectedUnits } from '../source/selected-units.js'
import { Sources } from '../source/sources.js'
import { FolderLocks } from '../terraform/folder-locks.js'
import { PluginCache } from '../terraform/plugin-cache.js'
import { Scratch, removeAbandonedScratch } from '../terraform/scratch.js'

/** What a front gives a command. */
export interface Front {
  log(line: string): void
  signal: AbortSignal
  forceSignal: AbortSignal
  event: WorkflowEvent
  /** Whether it may talk to GitHub. */
  online: boolean
}

/** `open` runs `init`; a command that is given a plan never calls it. */
export type RootWork = (root: Root, open: () => Promise<OpenRoot>) => Promise<RootReport>

/** One invocation of a command, over one or more roots. */
export class Run {
  readonly notes: string[] = []
  readonly github = lazy(() => GitHub.connect(this.settings.options.token))
  readonly board = lazy(async () => new Board(await this.github(), this.settings.options['dry-run'], this.notes))

  constructor(
    readonly settings: Settings,
    readonly front: Front,
  ) {}

  get notifies(): boolean {
    return this.front.online && this.settings.notify !== 'none' && !this.front.signal.aborted
  }

  now(): number {
    return this.settings.options.now ?? Date.now()
  }

  roots(): Place[] {
    const chosen = chooseDirectories(this.settings, false).flatMap((directory) => rootsAt(directory, this.settings))
    const roots = withSelectedUnits(chosen, this.settings, this.notes)
    const { 'plan-json': planJson, certificates, environment } = this.settings.options
    if (environment !== undefined && roots.length === 0) throw noSuchEnvironment(environment)
    if (roots.length === 0) throw badInput('`working-directory` leaves no root to check.', 'Check its `!` lines.')
    if (roots.length > 1 && (planJson ?? certificates.length > 0)) {
      throw badInput(
        `\`${planJson ? 'plan-json' : 'certificates'}\` is for one root, but ${roots.length} are chosen.`,
        'Set `working-directory` and `workspace` or `environment` to that root.',
      )
    }
    return roots
  }

  /** Works on the roots side by side. One root's failure becomes its report, and stops no other. */
  async eachRoot(work: RootWork, config: Config = this.settings.config): Promise<RootReport[]> {
    const { options, lockTimeout } = this.settings
    const roots = this.roots()
    const many = roots.length > 1
    const pluginCache =
      process.env.TF_PLUGIN_CACHE_DIR || (many || roots[0]?.environment ? defaultPluginCache() : undefined)
    const host = {
      signal: this.front.signal,
      forceSignal: this.front.forceSignal,
      locks: new FolderLocks(),
      providers: pluginCache ? new PluginCache(pluginCache) : undefined,
      lockTimeout: options.command === 'apply' || options.command === 'renew' ? lockTimeout : undefined,
    }
    const one = async (place: Place): Promise<RootReport> => {
      const root = rootAt(place, this.settings, policyFor(config, place.path))
      const prefix = many ? `[${rootName({ ...place, workspace: root.workspace })}] ` : ''
      const log = (line: string): void => {
        this.front.log(prefix + line)
      }
      const scratch = new Scratch()
      try {
        return await work(root, () => openRoot(root, { ...host, scratch }, log))
      } catch (thrown) {
        return reportOf(root, undefined, [], { failure: failureOf(thrown) })
      } finally {
        scratch.remove()
      }
    }
    if (!options['plan-json']) removeAbandonedScratch()
    const limit = pLimit(options.parallel)
    // The workspaces of one folder share its `.terraform`, as do all roots under an absolute TF_DATA_DIR.
    const turns = new FolderLocks()
    return Promise.all(
      roots.map((root) =>
        turns
          .during([], [new Sources(root.directory).dataDirectory], () => limit(one, root))
          .catch((thrown: unknown) => failedRoot(root, failureOf(thrown))),
      ),
    )
  }

  report(roots: RootReport[], more: Pick<Report, 'failure' | 'matrix'> = {}): Report {
    return wholeReport({
      command: this.settings.options.command,
      now: timestamp(this.now()),
      roots,
      notes: this.notes,
      ...more,
    })
  }

  /** For what is posted beside the result: a refusal is noted, and the verdict stands. */
  async optionally(what: string, work: () => Promise<void>): Promise<void> {
    try {
      await work()
    } catch (thrown) {
      const { message, remedy } = failureOf(thrown)
      this.notes.push(`${what} ${message} ${remedy}`)
    }
  }
}

export function failedRoot({ path, workspace = 'default', environment }: Place, failure: Failure): RootReport {
  return rootReport({ path, workspace, environment, certificates: [], findings: [], failure })
}

/** Outlives the run, since each root's `.terraform` links into it. */
function defaultPluginCache(): string {
  return join(process.env.RUNNER_TEMP || process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'certgate-providers')
}
