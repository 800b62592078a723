import { expect, test } from '@jest/globals'
import { daysFrom, makeChain } from '../../support/certificates.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { makePkcs12 } from '../../support/pkcs12.js'
import { runAction, runCli } from '../../support/run.js'

// The two differ in their OpenSSL, and so in which PKCS#12 files they open.
test('the command on Node 20 and the action on Node 24 find each key type and encoding in an unlisted type', async () => {
  const expected: Record<string, string> = {}
  const instances = (['rsa', 'ecdsa', 'ed25519'] as const).flatMap((key) =>
    (['pem', 'hex', 'modern', 'legacy', '3des'] as const).map((form, at) => {
      const { leaf } = makeChain({ key, names: [`${key}${at}.example.com`], notAfter: daysFrom(Date.now(), 20) })
      expected[`appliance_identity.all["${key} ${form}"]`] = leaf.fingerprint
      const plain = form === 'pem' || form === 'hex'
      const blob = plain
        ? { pem: leaf.chainPem, hex: leaf.der.toString('hex') }[form]
        : makePkcs12(leaf, { encryption: form, iterations: 2 }).toString('base64')
      return { index_key: `${key} ${form}`, attributes: { blob } }
    }),
  )
  const resources = [{ mode: 'managed', type: 'appliance_identity', name: 'all', provider: '', instances }]
  const cwd = new Folder(scratchDir()).write({ 'state.json': JSON.stringify({ version: 4, resources }) }).dir
  for (const { report } of [
    await runCli(['--plan-json', 'state.json', '--format', 'json'], { cwd }),
    await runAction({ cwd, inputs: { 'plan-json': 'state.json', notify: 'none' } }),
  ]) {
    const found: Record<string, string>[] = report.roots[0].certificates
    expect(Object.fromEntries(found.map(({ address, fingerprint }) => [address, fingerprint]))).toEqual(expected)
    expect(new Set(found.map(({ status }) => status))).toEqual(new Set(['due']))
  }
})
