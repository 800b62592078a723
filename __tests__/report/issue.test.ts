import { describe, expect, test } from '@jest/globals'
import { renderIssue } from '../../src/report/formats/issue.js'
import { rootReport, type Preview } from '../../src/report/report.js'
import { NOW, judgePlan } from '../support/judge.js'
import { UNKNOWN } from '../support/plan-builder.js'
import { IAM_ARN, acmeCertificate, acmeRenewal, iamCertificate, leaf, listener } from '../support/resources.js'

function issue(safe: Preview['safe']) {
  const due = leaf(20)
  const { certificates, findings } = judgePlan([
    acmeRenewal(acmeCertificate(due)),
    iamCertificate(due).replaced({ certificate_body: UNKNOWN }),
    listener(IAM_ARN).updated({ certificate_arn: UNKNOWN }),
  ])
  const root = rootReport({
    path: 'prod',
    workspace: 'default',
    certificates,
    findings: findings.map((one) => ({ ...one, severity: 'warn', ofRenewal: one.severity === 'block' })),
    preview: { safe, renews: [], rebinds: [] },
  })
  const { title, body } = renderIssue(root, { attempts: [], lines: [] }, NOW)
  return { title, opening: body.split('\n\n').slice(0, 4) }
}

describe('an issue', () => {
  test('opens with one headline for a certificate and its copy, then what to do', () => {
    expect(issue('yes')).toEqual({
      title: 'Certificate due: www.example.com in prod',
      opening: [
        '#### ⚠️ Certificate for `www.example.com` expires in 20 days, on 2030-01-21. (`certificate-due`)',
        'In `acme_certificate.web`. It is due for renewal. Used by `aws_lb_listener.https`.',
        expect.stringMatching(/^- \*\*Note:\*\* At renewal: .*name_prefix/),
        '**Fix:** Run `certgate renew --working-directory prod`.',
      ],
    })
  })

  test('does not send anyone to a renewal that would be blocked', () => {
    expect(issue('no').opening[3]).toContain('First fix `delete-in-use`')
  })
})
