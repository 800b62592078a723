import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from '@jest/globals'
import { runChild } from '../../support/child.js'
import { PROJECT_ROOT, tools } from '../../support/tools.js'
import { describeWithTools } from '../../support/with-tools.js'
import { TLS_KEY, deployDue, tlsCertificate } from './roots.js'
import { TLS, issuedTo, releaseOf, servedBy, service } from './service.js'

const FILES = {
  'main.tf': `module "site" {\n  source = "./site"\n}\n${service('app', 'module.site.pem')}`,
  'site/main.tf': `${TLS_KEY}${tlsCertificate('web')}\noutput "pem" {\n  value = ${TLS}.cert_pem\n}\n`,
}

// Root writes anywhere, unless it gives that up.
const AS_A_USER =
  process.getuid?.() === 0 ? ['setpriv', '--bounding-set=-dac_override', '--inh-caps=-dac_override'] : []

describeWithTools('a module whose folder cannot be written', () => {
  test('has its renewal postponed for a release, and then made', async () => {
    const root = await deployDue('terraform', FILES)
    const asUser = (...words) => {
      const [command, ...args] = [...AS_A_USER, ...words]
      return runChild(command, args, { cwd: root.dir })
    }
    const cli = (command) => asUser(tools.node20, join(PROJECT_ROOT, 'dist/cli.cjs'), command, '--tool', root.binary)
    const old = servedBy(root)
    root.edit('main.tf', '"v1"', '"v2"')
    chmodSync(root.path('site'), 0o555)
    try {
      expect((await asUser('touch', 'site/new.tf')).status).toBe(1)
      expect(await cli('apply')).toMatchObject({ status: 0 })
      expect([releaseOf(root), servedBy(root)]).toEqual(['v2', old])
      expect(await cli('renew')).toMatchObject({ status: 0 })
    } finally {
      chmodSync(root.path('site'), 0o755)
    }
    expect(servedBy(root)).not.toBe(old)
    expect(servedBy(root)).toBe(issuedTo(root, TLS))
    expect(await root.pendingChanges()).toEqual({})
  })
})
