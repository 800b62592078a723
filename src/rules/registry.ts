import { bindingGap } from './binding-gap.js'
import { certificateDue } from './certificate-due.js'
import { certificateExpired } from './certificate-expired.js'
import { certificateUnreadable } from './certificate-unreadable.js'
import { chainBroken } from './chain-broken.js'
import { chainExpiresFirst } from './chain-expires-first.js'
import { conditionFailed } from './condition-failed.js'
import { conditionUnknown } from './condition-unknown.js'
import { consumerLags } from './consumer-lags.js'
import { deleteInUse } from './delete-in-use.js'
import type { RuleId } from './finding.js'
import { keyMismatch } from './key-mismatch.js'
import { keyMissing } from './key-missing.js'
import { nameCollision } from './name-collision.js'
import { namesDropped } from './names-dropped.js'
import { needlessReplacement } from './needless-replacement.js'
import { neverRenews } from './never-renews.js'
import { noLongerWatched } from './no-longer-watched.js'
import { notDeployed } from './not-deployed.js'
import { planErrored } from './plan-errored.js'
import { planPartial } from './plan-partial.js'
import { provisioningGap } from './provisioning-gap.js'
import { revokeWhileServed } from './revoke-while-served.js'
import { rotationIncomplete } from './rotation-incomplete.js'
import type { Rule } from './rule.js'
import { silentNoOp } from './silent-no-op.js'
import { slowRollout } from './slow-rollout.js'
import { trustRootReplaced } from './trust-root-replaced.js'
import { unbindBeforeIssue } from './unbind-before-issue.js'
import { windowUnworkable } from './window-unworkable.js'

export type RuleSet = Partial<Record<RuleId, Rule>>

/** About the certificates as they are now. */
export const STATE_RULES: RuleSet = {
  'plan-errored': planErrored,
  'certificate-expired': certificateExpired,
  'certificate-due': certificateDue,
  'certificate-unreadable': certificateUnreadable,
  'not-deployed': notDeployed,
  'rotation-incomplete': rotationIncomplete,
  'condition-failed': conditionFailed,
  'condition-unknown': conditionUnknown,
  'never-renews': neverRenews,
  'window-unworkable': windowUnworkable,
  'chain-expires-first': chainExpiresFirst,
  'plan-partial': planPartial,
}

/** About what applying a plan would do. */
export const CHANGE_RULES: RuleSet = {
  'unbind-before-issue': unbindBeforeIssue,
  'needless-replacement': needlessReplacement,
  'delete-in-use': deleteInUse,
  'name-collision': nameCollision,
  'revoke-while-served': revokeWhileServed,
  'provisioning-gap': provisioningGap,
  'trust-root-replaced': trustRootReplaced,
  'key-missing': keyMissing,
  'key-mismatch': keyMismatch,
  'chain-broken': chainBroken,
  'silent-no-op': silentNoOp,
  'names-dropped': namesDropped,
  'binding-gap': bindingGap,
  'consumer-lags': consumerLags,
  'slow-rollout': slowRollout,
  'no-longer-watched': noLongerWatched,
}
