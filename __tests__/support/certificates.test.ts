import { X509Certificate } from 'node:crypto'
import { createSecureContext } from 'node:tls'
import { describe, expect, test } from '@jest/globals'
import forge from 'node-forge'
import { makeCertificate, makeChain, makeCsr } from './certificates.js'
import { until } from './child.js'
import { scratchDir } from './cleanup.js'
import { Folder } from './folder.js'
import { makePkcs12 } from './pkcs12.js'
import { handshake, keepShakingHands, startTlsServer } from './tls.js'

describe('test certificates', () => {
  test.each(['rsa', 'ecdsa', 'ecdsa-p384', 'ed25519'] as const)('with an %s key are what was asked for', (key) => {
    const dates = { notBefore: '2026-01-02T03:04:05Z', notAfter: '2054-06-07T08:09:10Z' }
    const made = makeCertificate({ key, names: ['a.example.com', '127.0.0.1'], ...dates })
    const read = new X509Certificate(made.pem)

    expect([read.subject, read.subjectAltName]).toEqual(['CN=a.example.com', 'DNS:a.example.com, IP Address:127.0.0.1'])
    expect([read.validFrom, read.validTo].map(Date.parse)).toEqual(Object.values(dates).map(Date.parse))
    expect(read.fingerprint256.replaceAll(':', '').toLowerCase()).toBe(made.fingerprint)
    expect(read.verify(read.publicKey) && read.checkPrivateKey(made.key)).toBe(true)
  })

  test('form a chain', () => {
    const [leaf, intermediate, root] = makeChain().leaf.chain.map(({ pem }) => new X509Certificate(pem))
    expect([leaf.ca, intermediate.ca, root.ca]).toEqual([false, true, true])
    expect(leaf.checkIssued(intermediate) && leaf.verify(intermediate.publicKey)).toBe(true)
    expect(intermediate.checkIssued(root) && intermediate.verify(root.publicKey)).toBe(true)
  })

  test('can be requested', () => {
    const request = forge.pki.certificationRequestFromPem(makeCsr({ key: 'rsa', names: ['a.example.com'] }).pem)
    expect(request.verify()).toBe(true)
    expect(request.getAttribute({ name: 'extensionRequest' })).toMatchObject({
      extensions: [{ altNames: [{ value: 'a.example.com' }] }],
    })
  })

  test.each(['modern', '3des'] as const)('open in OpenSSL as %s PKCS#12', (encryption) => {
    const pfx = makePkcs12(makeChain().leaf, { encryption, password: 'sésame' })
    expect(() => createSecureContext({ pfx, passphrase: 'sésame' })).not.toThrow()
    expect(() => createSecureContext({ pfx, passphrase: 'wrong' })).toThrow('mac verify failure')
  })

  test('open in node-forge as legacy PKCS#12, here without a key', () => {
    const pfx = makePkcs12(makeChain().leaf, { encryption: 'legacy', key: null })
    const { safeContents } = forge.pkcs12.pkcs12FromAsn1(forge.asn1.fromDer(pfx.toString('binary')), '')
    expect(safeContents.map(({ safeBags }) => safeBags.length)).toEqual([3])
  })
})

test('the TLS server serves what its file holds now, and the client notices a gap', async () => {
  const [first, second] = [makeCertificate(), makeChain().leaf]
  const folder = new Folder(scratchDir()).write({ 'web.pem': first.pem + first.keyPem })
  const server = await startTlsServer(folder.path('web.pem'))
  expect(await handshake({ port: server.port, serverName: 'example.com' })).toBe(first.fingerprint)
  expect(server.serverNames).toEqual(['example.com'])

  const client = keepShakingHands(server, 1)
  await until(() => server.connections > 1)
  folder.write({ 'web.pem': null })
  const before = server.connections
  await until(() => server.connections > before)
  folder.write({ 'web.pem': second.keyPem + second.chainPem })

  const { failures, fingerprints } = await client.stop()
  expect(failures).toBeGreaterThan(0)
  expect(fingerprints).toEqual([first.fingerprint, second.fingerprint])
})
