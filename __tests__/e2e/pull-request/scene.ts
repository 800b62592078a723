import { expect } from '@jest/globals'
import { parse } from 'yaml'
import { daysFrom, makeCertificate, type Certificate } from '../../support/certificates.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { Repository } from '../../support/repository.js'
import { runAction, type ActionOptions } from '../../support/run.js'

export const REQUEST = '.github/certgate/renewals/default.yml'

const START = '2027-01-01T00:00:00Z'

/** It lasts 90 days from `day`: due 60 days later, and critical after 83. */
export function issuedOn(day: number, name = 'www.example.com') {
  return makeCertificate({ names: [name], notBefore: daysFrom(START, day) })
}

/** A state with a `tls_self_signed_cert` of each name. `null` is one whose bytes cannot be read. */
export function stateOf(certificates: Record<string, Certificate | null>) {
  const resources = Object.entries(certificates).map(([name, certificate]) => ({
    mode: 'managed',
    type: 'tls_self_signed_cert',
    name,
    provider: 'provider["registry.terraform.io/hashicorp/tls"]',
    instances: [{ attributes: { id: name, cert_pem: certificate?.pem ?? 'garbled', early_renewal_hours: 720 } }],
  }))
  return JSON.stringify({ version: 4, terraform_version: '1.15.5', serial: 1, lineage: 'test', resources })
}

/** A repository with `notify: pull-request`, whose scans judge a given state on a given day. */
export async function startScene(options: Parameters<typeof FakeGitHub.start>[0] & { config?: string } = {}) {
  const { config = '', ...settings } = options
  const github = await FakeGitHub.start(settings)
  const repository = new Repository({ '.github/certgate.yml': `notify: pull-request\n${config}` })

  /** `github.writes()` then holds what this scan wrote. */
  async function scan(day: number, state: Parameters<typeof stateOf>[0] | string, inputs?: ActionOptions['inputs']) {
    repository.write({ 'state.json': typeof state === 'string' ? state : stateOf(state) })
    github.clearRequests()
    const now = daysFrom(START, day).toISOString()
    const run = await runAction({ cwd: repository.dir, github, inputs: { 'plan-json': 'state.json', now, ...inputs } })
    expect(run.report.failure).toBeUndefined()
    return run
  }

  /** The fingerprints in the request file of the newest pull request. */
  function proposed(): string[] {
    const { certificates } = parse(github.file(REQUEST, github.pulls.at(-1)?.head) ?? '')
    return certificates.map(({ fingerprint }: { fingerprint: string }) => fingerprint)
  }

  return { github, repository, scan, proposed }
}

export function requestFile(address: string, fingerprint: string, workspace = 'default') {
  return `version: 1\nroot: .\nworkspace: ${workspace}\ncertificates: [{address: ${address}, fingerprint: ${fingerprint}}]\n`
}
