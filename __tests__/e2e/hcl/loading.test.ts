import { expect, test } from '@jest/globals'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { runCli } from '../../support/run.js'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, deployDue, tlsCertificate } from '../rollout/roots.js'

// Node's own HTTP client is WebAssembly too. Only the parser's two modules are linked dynamically.
const PRELOAD = `
for (const name of ['compile', 'instantiate', 'Module']) {
  const note = ([bytes]) => {
    const isBytes = bytes instanceof ArrayBuffer || ArrayBuffer.isView(bytes)
    if (isBytes && Buffer.from(bytes).includes('dylink')) process.stderr.write('COMPILED\\n')
  }
  WebAssembly[name] = new Proxy(WebAssembly[name], {
    apply: (target, self, args) => (note(args), Reflect.apply(target, self, args)),
    construct: (target, args) => (note(args), Reflect.construct(target, args)),
  })
}`

describeWithTools('the parser', () => {
  test('is compiled for a live run and not for --plan-json, which gives the same locations', async () => {
    const root = await deployDue('terraform', TLS_KEY + tlsCertificate('web'))
    const files = new Folder(scratchDir()).write({ 'preload.cjs': PRELOAD, 'plan.json': await root.planText() })
    const scan = async (...args: string[]) => {
      const env = { NODE_OPTIONS: `--require ${files.path('preload.cjs')}` }
      const { stderr, report } = await runCli(['scan', '--format', 'json', ...args], { cwd: root.dir, env })
      const { location } = report.roots[0].findings.find(({ rule }) => rule === 'certificate-due')
      return { compiled: stderr.split('COMPILED').length - 1, location }
    }
    const live = await scan('--tool', root.binary)
    expect(live).toEqual({ compiled: 2, location: { file: 'main.tf', line: expect.any(Number) } })
    expect(await scan('--plan-json', files.path('plan.json'))).toEqual({ ...live, compiled: 0 })
  })
})
