import { failureOf } from '../base/errors.js'
import type { RootFacts } from '../estate/facts.js'
import { variablesOf } from '../estate/lookups.js'
import { holdersOf, keysIn } from '../inventory/keys.js'
import type { Snapshot } from '../inventory/types.js'
import type { RootReport } from '../report/report.js'
import { catchUp, handOn, leaveToTheirRoots, sourcesToFetch, tiesIn } from '../rollout/catch-up.js'
import { attempt } from '../rollout/conclude.js'
import { factsOf, withLastApplied } from '../rollout/facts.js'
import { announceFor, checkOldKeys, keysReplacedIn, withOthersKeys, withStranded } from '../rollout/old-keys.js'
import { readState, type History, type OpenRoot } from '../rollout/open-root.js'
import { certificatesIn, finishIn, renewIn, type Progress } from '../rollout/renew.js'
import { reportOf } from '../rollout/root-report.js'
import { clean } from '../rollout/root.js'
import type { Finding } from '../rules/finding.js'
import type { Roots } from './roots.js'
import type { Session } from './session.js'

/** A root between its plan and its report. */
interface Started {
  root: OpenRoot
  progress: Progress
}

/** How far each selected root is in one run of `renew`, and what each must know of the others. */
export class EstateRenewal {
  readonly isAlone: boolean
  private readonly started = new Map<Session, Started>()
  private readonly finished = new Map<Session, RootReport>()
  private readonly replacedKeys: History['oldKeys'] = []

  constructor(private readonly roots: Roots) {
    this.isAlone = !roots.selected[0]?.readOthers
  }

  /** What the step throws becomes the root's report. */
  visit<T>(session: Session, step: () => T | Promise<T>): Promise<T | undefined> {
    return session.visit(async () => {
      try {
        return await step()
      } catch (thrown) {
        this.fail(session, thrown)
        return undefined
      }
    })
  }

  fail(session: Session, thrown: unknown): void {
    this.started.delete(session)
    this.finished.set(session, reportOf(session.root, undefined, [], { failure: failureOf(thrown) }))
  }

  async recordFirst(session: Session, root: OpenRoot, first: Snapshot): Promise<RootFacts | undefined> {
    if (this.isAlone) return undefined
    const facts = await withLastApplied(root, factsOf(root, { ...first, journal: root.history.journal }, first), first)
    this.roots.record(session, facts)
    return facts
  }

  /** The facts of a root say which certificates it looks up, but not which keys. */
  mayUseOthersKey({ plan }: Snapshot): boolean {
    if (this.roots.selected.length === 1) return false
    return keysIn([variablesOf(plan), plan.resources.map(({ mode, before }) => mode === 'data' && before)]).length > 0
  }

  start(session: Session, root: OpenRoot, progress: Progress): Progress {
    this.started.set(session, { root, progress })
    return progress
  }

  /** Issues and deploys in one root. Only during a visit. */
  async work(session: Session): Promise<void> {
    const { roots } = this
    const one = this.started.get(session)
    if (!one) return
    const { root } = one
    await attempt(root, certificatesIn(one.progress.choice), async () => {
      await session.open()
      leaveToTheirRoots(root, roots.estate())
      root.history.oldKeys = this.replacedKeys.filter(({ key }) => holdersOf(key, one.progress.first).length > 0)
      one.progress = withStranded(root, await withOthersKeys(root, one.progress))
      if (sourcesToFetch(root, roots.estate()).length > 0) {
        const isStale = [...this.started.values()].some((other) => other.root.history.hasApplied)
        one.progress = await catchUp(root, one.progress, roots.estate(), isStale)
      }
      this.keepOldFor(session, one.progress.unexplained ?? [])
      one.progress = await renewIn(root, one.progress, (address) => this.tiesElsewhere(session, clean(root, address)))
      one.progress = await handOn(root, one.progress, roots.estate())
      if (this.isAlone) return
      const state = await readState(root, one.progress.first)
      this.replacedKeys.push(...keysReplacedIn(root, state))
      roots.record(session, factsOf(root, { ...state, journal: root.history.journal }, one.progress.fresh))
      for (const [other, its] of one.progress.named && root.settings.options['dry-run'] ? this.started : [])
        if (other !== session) announceFor(root, its.root, its.progress, roots.estate())
    })
  }

  private keepOldFor({ name }: Session, addresses: string[]): void {
    const issuers = addresses.length > 0 ? this.roots.estate().lookedUpBy(name) : []
    for (const [other, { root }] of this.started)
      if (issuers.includes(other.name)) (root.history.mayLag ??= []).push({ root: name, addresses })
  }

  private tiesElsewhere(session: Session, address: string): Finding[] {
    const estate = this.roots.estate()
    return [...this.started]
      .filter(([other]) => other !== session && estate.lookedUpBy(other.name).includes(session.name))
      .flatMap(([, { root, progress }]) => tiesIn(root, progress, { root: session.name, address }, estate))
  }

  async finish(session: Session): Promise<void> {
    const started = this.started.get(session)
    this.started.delete(session)
    if (!started) return
    const report = await session.finish(async () => {
      const root = await session.open()
      const others = this.replacedKeys.filter(({ source }) => source.root !== session.name)
      await attempt(root, [], () => checkOldKeys(root, started.progress, others))
      return finishIn(root, started.progress)
    })
    this.finished.set(session, report)
  }

  reports(): RootReport[] {
    return this.roots.selected.flatMap((session) => this.finished.get(session) ?? [])
  }
}
