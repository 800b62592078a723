import type { CertgateError } from '../base/errors.js'
import type { Snapshot } from '../inventory/types.js'
import { Dependencies } from '../plan/dependencies.js'
import { checkIsRoot } from '../source/discovery.js'
import type { Diagnostic } from '../terraform/events.js'
import { declarationOf } from '../source/overrides.js'
import { Terraform, type Host, type PlanOptions } from '../terraform/terraform.js'
import type { Assessor } from './assessor.js'

/** A saved plan, and what is in it. */
export interface Planned extends Snapshot {
  file: string
  errors: Diagnostic[]
}

/** An initialised root. */
export class Session {
  private constructor(
    readonly assessor: Assessor,
    readonly terraform: Terraform,
    readonly signal: AbortSignal,
    readonly say: (line: string) => void,
    private readonly standing: PlanOptions = {},
  ) {}

  static async open(assessor: Assessor, host: Host, log: (line: string) => void): Promise<Session> {
    const { root, sources } = assessor
    checkIsRoot(root.directory, root.path)
    const say = (line: string): void => {
      log(assessor.clean(line))
    }
    const terraform = new Terraform(root, sources, host, say)
    assessor.scrub = terraform.scrub
    await terraform.init()
    return new Session(assessor, terraform, host.signal, say)
  }

  /** The same root, with these replacements in every plan, and these targets in each that has none of its own. */
  with(standing: Pick<PlanOptions, 'replaces' | 'targets' | 'excludes'>): Session {
    return new Session(this.assessor, this.terraform, this.signal, this.say, {
      ...this.standing,
      ...standing,
      replaces: [...(this.standing.replaces ?? []), ...(standing.replaces ?? [])],
    })
  }

  /** `intent` is the root's plan without any hold, from which the true renewal windows are read. */
  async plan(purpose: string, options?: PlanOptions, intent?: Snapshot): Promise<Planned> {
    const replaces = [...(options?.replaces ?? []), ...(this.standing.replaces ?? [])]
    const { file, errors, plan } = await this.terraform.plan(purpose, {
      ...(options?.targets ? {} : this.standing),
      ...options,
      replaces,
    })
    return { ...this.assessor.snapshot(plan, intent), file, errors }
  }

  async state(intent: Snapshot): Promise<Snapshot> {
    return this.assessor.snapshot(await this.terraform.state(), intent)
  }

  planFailure({ errors }: Planned): CertgateError {
    return this.terraform.failure('plan-failed', 'The plan', errors)
  }

  async dependencies({ plan, configuration }: Snapshot): Promise<Dependencies> {
    return new Dependencies(plan, configuration, await this.terraform.graph())
  }

  /** The blocks that overrides of these blocks also change. */
  reachOf(blocks: readonly string[], { byBlock }: Snapshot): Set<string> {
    const { sources } = this.assessor
    const declarations = new Set(blocks.map((block) => declarationOf(block, sources)))
    return new Set([...byBlock.keys()].filter((block) => declarations.has(declarationOf(block, sources))))
  }
}
