import { ALL_ABILITIES, issuedFirstIn } from '../decide/issue-order.js'
import { previewOf } from '../decide/preview.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { CHANGE_RULES } from '../rules/registry.js'
import type { OpenRoot } from './open-root.js'
import { check, type Root } from './root.js'

/** The risks that come from renewing these certificates, as warnings, and whether the renewal is safe. */
export function previewRenewal(
  root: Root & Pick<OpenRoot, 'readOthers'>,
  planned: Snapshot,
  certs: readonly CertificateResource[],
): ReturnType<typeof previewOf> {
  if (certs.length === 0) return { findings: [] }
  const withRenew = check(root, CHANGE_RULES, planned, {
    issuedFirst: issuedFirstIn(planned, ALL_ABILITIES),
    // `renew` keeps the old certificate until they all have the new one.
    knowsOtherRoots: root.readOthers !== undefined,
  })
  return previewOf(planned, certs, { plain: check(root, CHANGE_RULES, planned), withRenew })
}
