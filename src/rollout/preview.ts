import { renewsByApply } from '../inventory/renewable.js'
import { downstream, exists, getsNewCertificate, isDue, isIssuing } from '../inventory/changes.js'
import type { CertificateResource, Snapshot } from '../inventory/types.js'
import { blockOf } from '../plan/address.js'
import type { Preview } from '../report/report.js'
import { mayBeHeld } from '../rules/shared/doubt.js'
import type { Finding } from '../rules/finding.js'
import { isIgnored } from '../rules/policy.js'
import { CHANGE_RULES } from '../rules/registry.js'
import type { PlanOptions } from '../terraform/terraform.js'
import type { Assessor } from './assessor.js'
import { addressesOf } from './hold.js'
import { isRemovedByIssuingFirst } from './issuance.js'

/** Due by the `now` input, and not yet by the clock that the provider reads. */
export function isDueOnlyByPinnedClock({ settings }: Assessor, cert: CertificateResource): boolean {
  const { renewAt = 0 } = cert.expiry
  return settings.options.now !== undefined && renewAt <= settings.options.now && renewAt > Date.now()
}

/** What makes a normal plan show the renewal of every certificate that is due or, to rehearse, of every leaf. */
export function previewOptions(assessor: Assessor, snapshot: Snapshot): PlanOptions {
  const { settings, policy } = assessor
  const issuers = snapshot.certs.filter(
    ({ spec, resource }) =>
      spec.renewal && resource.before && !resource.deposed && !isIgnored(resource.address, policy),
  )
  const rehearsed = issuers.filter((cert) =>
    isDue(cert) ? isDueOnlyByPinnedClock(assessor, cert) : settings.rehearse && !cert.certificate?.isCa,
  )
  const idle = issuers.filter((cert) => isDue(cert) && !renewsByApply(cert) && !mayBeHeld(cert, snapshot))
  return {
    replaces: addressesOf([...idle, ...rehearsed].filter(({ spec }) => spec.renewal?.replaceable)),
    overrides: rehearsed.flatMap(({ spec, stored, resource }) =>
      spec.renewal?.rehearsal ? { block: resource.block, attributes: spec.renewal.rehearsal(stored) } : [],
    ),
  }
}

/** The risks that come from renewing these certificates, as warnings, and whether the renewal is safe. */
export function previewRenewal(
  assessor: Assessor,
  planned: Snapshot,
  certificates: readonly CertificateResource[],
): { findings: Finding[]; preview?: Preview } {
  if (certificates.length === 0) return { findings: [] }
  const blocks = certificates.map(({ resource }) => resource.block)
  const affected = new Set([...blocks, ...planned.dependencies.below(blocks)])
  const healthy = addressesOf(certificates.filter((cert) => !isDue(cert)))
  const risks = assessor
    .judge(CHANGE_RULES, planned)
    .filter(
      ({ address, rule }) =>
        affected.has(blockOf(address)) && !(rule === 'needless-replacement' && healthy.includes(address)),
    )
  const blocking = risks.filter(({ severity }) => severity === 'block')
  const lasting = blocking.filter((finding) => !isRemovedByIssuingFirst(finding, planned))
  return {
    findings: risks.map((finding) => ({
      ...finding,
      severity: finding.severity === 'block' ? 'warn' : finding.severity,
      ofRenewal: true,
    })),
    preview: {
      safe: lasting.length > 0 ? 'no' : blocking.length > 0 ? 'only-with-renew' : 'yes',
      renews: addressesOf(certificates.filter(isIssuing)),
      rebinds: addressesOf(certificates.flatMap(downstream).filter((cert) => exists(cert) && getsNewCertificate(cert))),
    },
  }
}
