import { readFileSync } from 'node:fs'
import jestSequencer from '@jest/test-sequencer'

const Sequencer = jestSequencer.default ?? jestSequencer

/** What a file's size is multiplied by, for each of these that its path or text shows. */
const WEIGHTS = [
  [/e2e/, 4],
  [/describeWithTools|describeEachTool/, 4],
  [/describeEachTool/, 2],
  [/startVault/, 3],
  [/search.sample|workflows.story/, 20],
]

function estimate({ path }) {
  const text = path + readFileSync(path, 'utf8')
  return WEIGHTS.reduce((cost, [sign, weight]) => (sign.test(text) ? cost * weight : cost), text.length)
}

/** Longest first. Jest does that for files that it has timed; on a new machine it would go by size alone. */
export default class LongestFirst extends Sequencer {
  sort(tests) {
    const sorted = super.sort(tests)
    const untimed = sorted.filter(({ duration }) => duration === undefined)
    const costs = new Map(untimed.map((test) => [test, estimate(test)]))
    return [...untimed.sort((a, b) => costs.get(b) - costs.get(a)), ...sorted.filter((test) => !costs.has(test))]
  }
}
