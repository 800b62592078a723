// How many plans each command makes, counted by a script that stands before the real Terraform.
import assert from 'node:assert/strict'
import { X509Certificate } from 'node:crypto'
import { publicKeyIn } from '../__tests__/e2e/runbook/keys.js'
import { createRoot } from '../__tests__/support/repository.js'
import type { Root } from '../__tests__/support/root.js'
import { runCli } from '../__tests__/support/run.js'
import { WINDOW_HOURS, certificates, watchedTerraform } from './roots.js'
import type { Row } from './table.js'

const CERTIFICATES = 30
const NUMBERS = [...Array(CERTIFICATES).keys()]

/** The first `short` certificates last ten days, which is within the window. */
const configuration = (
  short: number,
) => `${certificates(CERTIFICATES, short > 0 ? `count.index < ${short} ? 240 : 2160` : undefined)}
resource "local_file" "served" {
  count    = ${CERTIFICATES}
  filename = "out/\${count.index}.pem"
  content  = tls_self_signed_cert.service[count.index].cert_pem
}
resource "local_file" "release" {
  filename = "out/release.txt"
  content  = "v1"
}`

/** Stands in for the passing of time: the ten-day certificates become 90-day ones with ten days left. */
async function deploy(due: number) {
  const root = createRoot({ 'main.tf': configuration(due) })
  await root.apply()
  const state = root.read('terraform.tfstate').replace(/("validity_period_hours": ?)240\b/g, (_, name) => `${name}2160`)
  return root.write({ 'main.tf': configuration(0), 'terraform.tfstate': state })
}

async function countPlans(root: Root, ...args: string[]) {
  const { tool, calls } = watchedTerraform('$1')
  const { status, report, stderr } = await runCli([...args, `--tool=${tool}`, '--format=json'], { cwd: root.dir })
  assert.equal(status, 0, stderr)
  return { report, plans: calls().filter((call) => call === 'plan').length }
}

const served = (root: Root) => NUMBERS.map((number) => root.read(`out/${number}.pem`))
const isDue = (pem: string) => Date.parse(new X509Certificate(pem).validTo) - Date.now() < WINDOW_HOURS * 3_600_000

function row(work: string, plans: number, most: number): Row {
  const goal = most === 1 ? '1' : `at most ${most}`
  return { work, against: '', measured: 'Plans', result: String(plans), goal, met: plans >= 1 && plans <= most }
}

/** The plans that it takes to give the first `count` certificates new keys. */
async function plansToReplace(root: Root, count: number) {
  const keys = () => served(root).map(publicKeyIn)
  const before = keys()
  const names = NUMBERS.slice(0, count).map((number) => `service-${number}.example.com`)
  const { plans } = await countPlans(root, 'renew', `--certificates=${names.join()}`, '--new-key')
  assert.deepEqual(
    keys().map((key) => !before.includes(key)),
    NUMBERS.map((number) => number < count),
  )
  return plans
}

export async function* plansMade(): AsyncIterable<Row> {
  const healthy = (await deploy(0)).edit('main.tf', '"v1"', '"v2"')
  const untouched = served(healthy)
  for (const command of ['scan', 'plan', 'apply', 'renew']) {
    const { report, plans } = await countPlans(healthy, command)
    assert.equal(report.verdict, 'pass')
    yield row(`\`${command}\` a healthy root`, plans, 1)
  }
  assert.deepEqual([healthy.read('out/release.txt'), served(healthy)], ['v2', untouched])

  for (const due of [1, CERTIFICATES]) {
    const root = await deploy(due)
    const before = served(root)
    assert.equal(before.filter(isDue).length, due)
    const { report, plans } = await countPlans(root, 'renew')
    const after = served(root)
    assert.equal(report.roots[0].rollout.outcome, 'renewed')
    assert.deepEqual([after.filter((pem, at) => pem !== before[at]).length, after.filter(isDue)], [due, []])
    yield row(`\`renew\` ${due} of ${CERTIFICATES} certificates`, plans, 6)
  }

  const [one, all] = [await plansToReplace(healthy, 1), await plansToReplace(healthy, CERTIFICATES)]
  yield {
    work: `\`renew --new-key\` ${CERTIFICATES} of ${CERTIFICATES} certificates`,
    against: `1 of ${CERTIFICATES}`,
    measured: 'Plans',
    result: `${all} against ${one}`,
    goal: 'no more',
    met: all >= 1 && all <= one,
  }
}
