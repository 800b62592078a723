import { expect, test } from '@jest/globals'
import { truncateSync } from 'node:fs'
import { LIMITS, MIB } from '../../../src/base/limits.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { runAction, runCli } from '../../support/run.js'

const CONFIG = '.github/certgate.yml'
const aliases = Array.from({ length: 20 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]\n`)
const keys = Array.from({ length: 100_000 }, (_, at) => `k${at}: 1\n`)

// A number is the size of a sparse file.
test.each<[string, string, string | number, RegExp]>([
  ['a plan past the limit', 'plan.json', LIMITS.planBytes + 1, /limit of 500 MiB/],
  ['a plan past the memory', 'plan.json', 100 * MIB, /too large for the memory.*max-old-space-size=\d+/],
  ['deeply nested JSON', 'plan.json', '{"a":['.repeat(1_000_000), /nested more than 200/],
  ['a large certgate.yml', CONFIG, LIMITS.configBytes + 1, /limit of/],
  ['deeply nested YAML', CONFIG, `ignore: ${'['.repeat(LIMITS.yamlTokens - 10)}`, /not valid YAML/],
  ['YAML that is all errors', CONFIG, ']'.repeat(LIMITS.yamlTokens - 10), /not valid YAML/],
  ['YAML aliases that multiply', CONFIG, `a0: &a0 [x]\n${aliases.join('')}`, /too many aliases/],
  ['YAML aliases in a circle', CONFIG, 'ignore: &a [*a]', /alias/],
  ['YAML with very many keys', CONFIG, keys.join(''), /more than 50000 YAML tokens/],
])(
  '%s is refused in 128 MB of heap',
  async (_, name, content, words) => {
    const folder = new Folder(scratchDir()).write({ [name]: typeof content === 'string' ? content : '' })
    if (typeof content === 'number') truncateSync(folder.path(name), content)
    const env = { NODE_OPTIONS: '--max-old-space-size=128' }
    const { status, stdout, stderr } = await runCli(['--plan-json', 'plan.json'], { cwd: folder.dir, env })
    expect({ status, stderr }).toEqual({ status: 2, stderr: '' })
    expect(stdout.replace(/\s+/g, ' ')).toMatch(words)
  },
  30_000,
)

const stateOf = (type: string, count: number, attributes: (at: number) => object) => {
  const instances = Array.from({ length: count }, (_, at) => ({ index_key: at, attributes: attributes(at) }))
  return JSON.stringify({ version: 4, resources: [{ mode: 'managed', type, name: 'all', provider: '', instances }] })
}

// Each file is a small part of the heap, and many times that once it is read.
test.each([
  ['many small resources', () => stateOf('vendor_record', 150_000, (at) => ({ id: at, tags: {}, records: [] }))],
  ['many small objects', () => stateOf('vendor_list', 1, () => ({ items: Array(1_500_000).fill({}) }))],
  ['many findings', () => stateOf('aws_acm_certificate', 15_000, () => ({ not_after: '2020-01-01T00:00:00Z' }))],
])(
  'a state of %s is refused with a report in 64 MB of heap, by both fronts',
  async (_, state) => {
    const cwd = new Folder(scratchDir()).write({ 'state.json': state() }).dir
    const env = { NODE_OPTIONS: '--max-old-space-size=64' }
    const cli = await runCli(['--plan-json', 'state.json', '--format', 'json'], { cwd, env })
    const action = await runAction({ cwd, env, inputs: { 'plan-json': 'state.json', notify: 'none' } })
    expect([cli.status, cli.report.verdict, action.report.verdict]).toEqual([2, 'error', 'error'])
    expect(JSON.stringify(action.report)).toMatch(/too large for the memory.*max-old-space-size=\d+/)
  },
  30_000,
)
