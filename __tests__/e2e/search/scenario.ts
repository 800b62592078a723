import { rmSync } from 'node:fs'
import { runCommand } from './command.js'
import { breachesOf, outstanding, unfinished } from './oracle.js'
import { plainly, setUp } from './scene.js'
import { observe, pendingChanges } from './truth.js'

const HEALTHY_ROUNDS = 2
const LIVENESS = 'liveness: two healthy rounds did not finish'

/** A scene that is not what the choices say would make every later check pass for nothing. */
async function checkedStart(scene) {
  const truth = await observe(scene)
  for (const { name, age } of scene.choices.certificates) {
    const [issued, service] = [truth.certificates[name], truth.services[name]]
    const isServed = service?.keyMatches && service.inState && service.certificate.serial === issued?.serial
    const mayBeUndue = age === 'healthy' || scene.choices.release === 'lifetime'
    const isAged = issued?.expired === (age === 'expired') && (issued.due ? age !== 'healthy' : mayBeUndue)
    if (!isServed || !isAged) throw new Error(`Certificate ${name} does not start ${age} and served.`)
  }
  if (Object.values(truth.release).some(({ delivered }) => delivered)) throw new Error('The release starts delivered.')
  return truth
}

/** Yields each command with its fault. `steps` grows as the caller runs them. */
function* commandsOf({ order, fault, gateFirst }, steps) {
  let needsGate = gateFirst
  for (let turn = 0, healthy = 0; healthy < HEALTHY_ROUNDS * order.length; turn++) {
    const command = order[turn % order.length]
    const planned = turn < order.length && fault?.during.includes(command) ? fault : undefined
    if (command === 'apply' && needsGate && !planned) {
      needsGate = false
      yield { command: 'plan' }
    }
    yield { command, fault: planned }
    const wasFaulted = steps.at(-1).fault !== undefined
    healthy = wasFaulted ? 0 : healthy + 1
    if (wasFaulted) yield { command: 'scan' }
  }
}

async function whatIsLeft(scene, steps) {
  const left = unfinished(steps)
  return left.length > 0 ? left : (await pendingChanges(scene)).map((change) => `a plain plan shows: ${change}`)
}

/** Runs one root until it converges, or until the first command that breaks a promise. */
export async function runScenario(choices, { bundle, ...place }) {
  const scene = await setUp(choices, place)
  const start = await checkedStart(scene)
  const steps = []
  let left = []
  for (const next of commandsOf(choices, steps)) {
    steps.push(await runCommand(scene, { ...next, bundle, before: steps.at(-1)?.after ?? start }))
    const breaches = breachesOf(steps, choices)
    if (breaches.length > 0) return { steps, breaches }
    if (['plan', 'scan'].includes(next.command) || steps.at(-1).fault) continue
    left = await whatIsLeft(scene, steps)
    if (left.length === 0) break
  }
  return { steps, breaches: left.map((detail) => ({ promise: LIVENESS, detail })) }
}

/** Tests the generator: with no certgate and no fault, one plain apply must deliver everything. */
export async function runPlainApply(choices, place) {
  const scene = await setUp(choices, place)
  await checkedStart(scene)
  if (choices.freshRunner) rmSync(scene.roots.at(-1).path('out'), { recursive: true })
  const { ok, log } = await plainly(scene, 'apply', '-auto-approve')
  const left = ok ? [...outstanding(await observe(scene)), ...(await pendingChanges(scene))] : [log]
  if (left.length > 0) throw new Error(`A plain apply does not finish this root:\n${left.join('\n')}`)
  return { steps: [], breaches: [] }
}
