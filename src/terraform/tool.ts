import type { CertgateError, FailureReason } from '../base/errors.js'
import type { Diagnostic } from '../plan/diagnostic.js'
import type { PlanOptions } from '../plan/options.js'
import type { Plan } from '../plan/types.js'

export interface SavedPlan {
  file: string
  options: PlanOptions
  /** The state, marked as errored, where the tool saved no plan. */
  plan: Plan
  errors: Diagnostic[]
}

export interface Applied {
  /** Empty if it succeeded. */
  errors: Diagnostic[]
  /** The addresses that were created or updated. */
  written: ReadonlySet<string>
  destroyed: ReadonlySet<string>
  failed: ReadonlySet<string>
}

/** A workspace whose runs HCP Terraform or Terraform Enterprise makes. */
export interface RemoteRuns {
  /** A speculative plan, which nobody can apply. */
  plan(): Promise<Plan>
}

/** All that `rollout/` knows of Terraform or OpenTofu, in one root and workspace. */
export interface Tool {
  init(): Promise<void>
  plan(purpose: string, options?: PlanOptions): Promise<SavedPlan>
  apply(purpose: string, saved: SavedPlan): Promise<Applied>
  state(): Promise<Plan>
  /** Where there are remote runs, `plan` refuses. `init` and `state` work all the same. */
  remoteRuns(): Promise<RemoteRuns | undefined>
  /** `state rm`. */
  forget(address: string): Promise<void>
  supports(feature: '-exclude' | 'terraform_data'): Promise<boolean>
  /** Cleans other people's text of every secret that it has seen. */
  scrub: (texts: readonly string[]) => string[]
  failure(reason: FailureReason, step: string, errors: readonly Diagnostic[]): CertgateError
}
