import { bindingGap } from './change/binding-gap.js'
import { certificateDue } from './state/certificate-due.js'
import { certificateExpired } from './state/certificate-expired.js'
import { certificateUnreadable } from './state/certificate-unreadable.js'
import { chainBroken } from './change/chain-broken.js'
import { chainExpiresFirst } from './state/chain-expires-first.js'
import { conditionFailed } from './state/condition-failed.js'
import { conditionUnknown } from './state/condition-unknown.js'
import { consumerLags } from './change/consumer-lags.js'
import { deleteInUse } from './change/delete-in-use.js'
import type { RuleId } from './finding.js'
import { keyMismatch } from './change/key-mismatch.js'
import { keyMissing } from './change/key-missing.js'
import { nameCollision } from './change/name-collision.js'
import { namesDropped } from './change/names-dropped.js'
import { needlessReplacement } from './change/needless-replacement.js'
import { neverRenews } from './state/never-renews.js'
import { noLongerWatched } from './change/no-longer-watched.js'
import { notDeployed } from './state/not-deployed.js'
import { planErrored } from './state/plan-errored.js'
import { planPartial } from './state/plan-partial.js'
import { provisioningGap } from './change/provisioning-gap.js'
import { revokeWhileServed } from './change/revoke-while-served.js'
import { rotationIncomplete } from './state/rotation-incomplete.js'
import type { Rule } from './rule.js'
import { silentNoOp } from './change/silent-no-op.js'
import { slowRollout } from './change/slow-rollout.js'
import { trustRootReplaced } from './change/trust-root-replaced.js'
import { unbindBeforeIssue } from './change/unbind-before-issue.js'
import { windowUnworkable } from './state/window-unworkable.js'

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
