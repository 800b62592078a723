// Searches generated roots for breaches of certgate's promises. Exits 1 on a breach, and 2 if a root could not be run.
import { randomInt } from 'node:crypto'
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { cleanUp, scratchDir } from '../../support/cleanup.js'
import { startVault } from '../../support/vault.js'
import { accountOf, rootOf, summaryOf } from './account.js'
import { choose } from './choices.js'
import { copyBundle } from './command.js'
import { runPlainApply, runScenario } from './scenario.js'

const USAGE = `Usage: npm run search -- N [--tool terraform|tofu] [--seed S] [--jobs 3] [--estates] [--keep] [--plain]
  --estates Only the seeds that stand for two or three roots
  --keep    Keep the folder of each root that fails, with what each command printed
  --plain   Test the generator: a plain apply in place of certgate`

function readOptions() {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        tool: { type: 'string', default: 'terraform' },
        seed: { type: 'string', default: String(randomInt(1e9)) },
        jobs: { type: 'string', default: '3' },
        estates: { type: 'boolean' },
        keep: { type: 'boolean' },
        plain: { type: 'boolean' },
      },
    })
    const [count, first, jobs] = [positionals.join(' '), values.seed, values.jobs].map(Number)
    const isValid = [count, first, jobs].every(Number.isSafeInteger) && count > 0 && jobs > 0
    if (isValid && ['terraform', 'tofu'].includes(values.tool)) return { ...values, count, first, jobs }
  } catch (error) {
    console.error(error.message)
  }
  console.error(USAGE)
  process.exit(2)
}

const { count, first, jobs, tool, estates, keep, plain } = readOptions()
const seeds = []
for (let seed = first; seeds.length < count; seed++) if (!estates || choose(seed).roots > 1) seeds.push(seed)
const bundle = copyBundle()
const parent = keep ? realpathSync(mkdtempSync(join(tmpdir(), 'certgate-search-'))) : scratchDir()
const seedsByPromise = new Map()
const errors = []
let interrupted = false

async function search(seed, getVault) {
  const choices = choose(seed)
  const dir = join(parent, String(seed))
  const started = Date.now()
  const say = (text) => console.log(`${seed} ${((Date.now() - started) / 1000).toFixed(1)}s ${text}`)
  let failed = true
  try {
    const vault = choices.issuer === 'tls' ? undefined : await getVault()
    const result = await (plain ? runPlainApply : runScenario)(choices, { dir, tool, vault, bundle })
    failed = result.breaches.length > 0
    say(summaryOf(choices, result))
    if (failed) console.log(accountOf({ seed, tool, choices }, result))
    for (const promise of new Set(result.breaches.map((breach) => breach.promise)))
      seedsByPromise.set(promise, [...(seedsByPromise.get(promise) ?? []), seed])
    for (const [at, { command, output }] of result.steps.entries())
      writeFileSync(`${dir}/${at + 1}-${command}.log`, output)
  } catch (error) {
    if (interrupted) return
    errors.push(seed)
    say(`ERROR ${error.stack}\n${rootOf(choices)}`)
  }
  if (keep && failed) console.log(`  Kept in ${dir}`)
  else rmSync(dir, { recursive: true, force: true })
}

/** Each has a Vault of its own, started when first needed, since sealing one would fail the others' roots. */
async function worker() {
  let vault
  while (seeds.length > 0 && !interrupted) await search(seeds.shift(), () => (vault ??= startVault()))
}

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    if (!interrupted) cleanUp().finally(() => process.exit(130))
    interrupted = true
  })
}

console.log(`Searching ${count} roots on ${tool}, from --seed ${first}.`)
const started = Date.now()
await Promise.all(Array.from({ length: jobs }, worker))
await cleanUp()

const breached = new Set([...seedsByPromise.values()].flat()).size
const seconds = Math.round((Date.now() - started) / 1000)
console.log(
  `\n${count} roots from --seed ${first} in ${seconds} s: ${breached} with a breach, ${errors.length} errors.`,
)
for (const [promise, found] of [...seedsByPromise].sort()) console.log(`  Promise ${promise}: ${found.join(' ')}`)
if (errors.length > 0) console.log(`  Errors: ${errors.join(' ')}`)
if (breached > 0) process.exitCode = 1
else if (errors.length > 0 || interrupted) process.exitCode = 2
