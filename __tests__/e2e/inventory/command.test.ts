import { X509Certificate } from 'node:crypto'
import { describe, expect, test } from '@jest/globals'
import { runChild } from '../../support/child.js'
import { scratchDir } from '../../support/cleanup.js'
import { TODAY, exampleEstate, withText } from '../../support/example-estate.js'
import { Folder } from '../../support/folder.js'
import { FakeGitHub } from '../../support/github/fake-github.js'
import { runAction, runCli } from '../../support/run.js'
import { PROJECT_ROOT, tools } from '../../support/tools.js'
import { describeWithTools } from '../../support/with-tools.js'
import { CERTIFICATE, ISSUER, USER, deployEstate } from '../estate/estates.js'

const { report } = exampleEstate()
const saved = (files = {}) => new Folder(scratchDir()).write({ 'reports/scan.json': JSON.stringify(report), ...files })
const inventory = ({ dir }: Folder, ...flags: string[]) =>
  runCli(['inventory', '--reports=reports', `--now=${report.now}`, ...flags], { cwd: dir })

describeWithTools('an inventory of real roots', () => {
  test('has one row for a certificate that crosses roots, and the same from the saved report', async () => {
    const settings = { certs: { owners: ['alice'] }, app: { owners: ['bob'] } }
    const { repository, app } = await deployEstate({ certs: ISSUER, app: USER }, { settings })
    const github = await FakeGitHub.start()
    const inputs = {
      command: 'inventory',
      'inventory-file': ['out/all.json', 'out/all.html'],
      'report-file': 'scan.json',
    }
    const live = await runAction({ cwd: repository.dir, github, inputs })
    expect(live).toMatchObject({
      status: 0,
      outputs: { verdict: 'pass' },
      summary: expect.stringContaining('`alice`, `bob`'),
    })
    expect(github.requests).toEqual([])
    expect(live.published + repository.read('out/all.html')).not.toMatch(/PRIVATE KEY|BEGIN CERTIFICATE/)

    const served = new X509Certificate(app.read('served.txt'))
    const { certificates } = JSON.parse(repository.read('out/all.json'))
    const lifetimeDays = (Date.parse(served.validTo) - Date.parse(served.validFrom)) / 86_400_000
    expect(certificates).toMatchObject([
      { status: 'valid', lifetimeDays, renewal: 'certgate', owners: ['alice', 'bob'] },
    ])
    expect(certificates[0].fingerprint).toBe(served.fingerprint256.replaceAll(':', '').toLowerCase())
    expect(new Date(certificates[0].notAfter)).toEqual(new Date(served.validTo))
    expect(certificates[0].places).toEqual([
      { root: 'certs', address: CERTIFICATE },
      { root: 'app', address: 'local_file.served' },
    ])

    // Elsewhere, with neither the roots nor Terraform.
    const later = await runCli(['inventory', `--reports=${repository.path('scan.json')}`, '--format=json'], {
      env: { PATH: '' },
    })
    expect(later).toMatchObject({ status: 0, report: { schemaVersion: 1, complete: true, certificates } })

    app.write({ 'broken.tf': 'resource "terraform_data" {' })
    const broken = await runCli(['inventory', '--format=json'], { cwd: repository.dir })
    expect(broken).toMatchObject({ status: 2, report: { complete: false, problems: [{ root: 'app' }] } })
    expect(broken.report.certificates).toHaveLength(1)
  })
})

describe('saved reports', () => {
  test('as PowerShell saves them give the same', async () => {
    const text = `\ufeff${JSON.stringify(report, undefined, 2).replaceAll('\n', '\r\n')}`
    const [plain, other] = await Promise.all([
      inventory(saved()),
      inventory(saved({ 'reports/scan.json': Buffer.from(text, 'utf16le') })),
    ])
    expect(plain).toMatchObject({ status: 0, stdout: expect.stringContaining('7 certificates in 6 roots') })
    expect(other.stdout).toBe(plain.stdout)
  })

  test('that are damaged or missing are named in every format, beside what could be read', async () => {
    const folder = saved({
      'reports/cut.json': JSON.stringify(report).slice(0, 500),
      '.github/certgate.yml': 'roots: [{ path: new }]',
    })
    const names = ['a.txt', 'a.json', 'a.md', 'a.csv', 'a.html']
    const run = await inventory(
      folder,
      '--reports=none/*.json',
      '--format=prometheus',
      ...names.map((name) => `--inventory-file=${name}`),
    )
    expect(run.status).toBe(2)
    expect(run.stdout).toContain('certgate_inventory_complete 0')
    expect(run.stdout).toContain('certgate_root_readable{root="new"} 0')
    for (const shown of [run.stderr, ...names.map((name) => folder.read(name))])
      for (const part of ['reports/cut.json', 'none/*.json', 'no report of this root']) expect(shown).toContain(part)
    for (const name of names) expect(folder.read(name)).toContain('shop.example.com')
  })

  test.each([
    ['--format=xml', 'must be one of text, json, markdown, csv, html, prometheus'],
    ['--inventory-file=all.xlsx', 'does not say which format'],
    ['--plan-json=state.json', 'Give only one'],
  ])('%s is refused', async (flag, message) => {
    expect(await inventory(saved(), flag)).toMatchObject({ status: 2, stdout: expect.stringContaining(message) })
  })
})

describeWithTools(
  'promtool',
  () => {
    const promtool = (folder: Folder, command: string) =>
      runChild('sh', ['-c', `"$0" ${command}`, tools.promtool], { cwd: folder.dir })

    test('accepts the metrics, whatever the names are', async () => {
      const folder = saved({ 'reports/odd.json': JSON.stringify(withText(report, 'a"} 1\n\\ ü #{b="')) })
      await inventory(folder, '--inventory-file=all.prom')
      expect(folder.read('all.prom')).toContain(`certgate_last_scan_timestamp_seconds{root="pki"} ${TODAY / 1000}\n`)
      expect(await promtool(folder, 'check metrics < all.prom')).toMatchObject({ status: 0, stderr: '' })
    })

    test('accepts the example rules, which fire on the right certificates', async () => {
      const folder = saved({ 'alerts.yml': new Folder(PROJECT_ROOT).read('docs/alerts.yml') })
      const { stdout } = await inventory(folder, '--format=prometheus')
      // promtool's clock starts at zero.
      const input_series = Array.from(stdout.matchAll(/^(certgate_.*) (\d+)$/gm), ([, series, value]) => ({
        series,
        values: `${Number(value) - (series.includes('timestamp') ? TODAY / 1000 : 0)}+0x5`,
      }))
      const firing = [
        'ALERTS{alertname="CertificateNotRenewed",name="legacy.example.com"}',
        'ALERTS{alertname="CertificateNotRenewed",name="shop.example.com"}',
        'ALERTS{alertname="CertificateExpiresSoon",name="legacy.example.com"}',
      ]
      const exp_samples = firing.map((labels) => ({ labels: labels.replace('ALERTS', ''), value: 1 }))
      const promql_expr_test = [{ expr: 'count by (alertname, name) (ALERTS)', eval_time: '2m', exp_samples }]
      folder.write({
        'test.yml': JSON.stringify({
          rule_files: ['alerts.yml'],
          tests: [{ interval: '1m', input_series, promql_expr_test }],
        }),
      })
      expect(await promtool(folder, 'check rules alerts.yml')).toMatchObject({ status: 0 })
      expect(await promtool(folder, 'test rules test.yml')).toMatchObject({ status: 0, stderr: '' })
      for (const [name] of folder.read('alerts.yml').matchAll(/certgate_\w+/g))
        expect(stdout).toContain(`# TYPE ${name} `)
    })
  },
  ['promtool'],
)
