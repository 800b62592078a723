import { expect, test } from '@jest/globals'
import { startVault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'
import { PEM, deployEstate, file, only, output, remoteState } from '../estate/estates.js'
import { TLS_KEY, stateOf, tlsCertificate } from '../rollout/roots.js'
import { KEY, SIGNED_BY_VAULT, publicKeyIn } from './keys.js'

const NEW_KEY = { inputs: { certificates: 'shop.example.com', 'new-key': true } }
const FROM_VAULT = 'vault_pki_secret_backend_sign.web.certificate'

const keyFile = (name, content) => file(name, content).replace('local_file', 'local_sensitive_file')
const pair = (name, certificate, key) => file(`${name}_crt`, certificate) + keyFile(`${name}_key`, key)

/** The key of a pair of files, which must match. */
function keyOfPair(root, name) {
  const key = publicKeyIn(root.read(`${name}_key.txt`))
  expect(publicKeyIn(root.read(`${name}_crt.txt`))).toBe(key)
  return key
}

const SIGNED_BY_TLS = `${KEY('ca')}
resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.ca.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 87600
  allowed_uses          = ["cert_signing"]
  subject { common_name = "CA" }
}
resource "tls_locally_signed_cert" "internal" {
  cert_request_pem      = tls_cert_request.web.cert_request_pem
  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
  ca_private_key_pem    = tls_private_key.ca.private_key_pem
  validity_period_hours = 2160
  allowed_uses          = ["server_auth"]
}
`

describeWithTools(
  'a key and its certificate go together',
  () => {
    test('while one issuer refuses, the other certificate on its key waits', async () => {
      const vault = await startVault()
      const key = 'tls_private_key.web.private_key_pem'
      const files = pair('shop', FROM_VAULT, key) + pair('internal', 'tls_locally_signed_cert.internal.cert_pem', key)
      const { certs, run } = await deployEstate({ certs: SIGNED_BY_VAULT + SIGNED_BY_TLS + files }, { vault })
      const leaked = keyOfPair(certs, 'shop')
      await vault.deleteRole()
      for (const options of [NEW_KEY, {}]) {
        const { status, stdout } = await run('renew', options)
        expect([status, keyOfPair(certs, 'shop'), keyOfPair(certs, 'internal')]).toEqual([1, leaked, leaked])
        expect(stdout).not.toContain('Deployed the current certificate')
      }
      await vault.restoreRole()
      expect(await run('renew')).toMatchObject({ status: 0 })
      expect([keyOfPair(certs, 'shop'), keyOfPair(certs, 'internal')]).not.toContain(leaked)
    })

    test('`file` gets the half that it reads, and a root with a copy of the key keeps the old pair', async () => {
      const [crt, key] = ['../certs/shop_crt.txt', '../certs/shop_key.txt']
      const lookup = (path) => `data "local_file" "half" { filename = "${path}" }\n`
      const estate = await deployEstate({
        certs:
          TLS_KEY +
          tlsCertificate('shop') +
          pair('shop', 'tls_self_signed_cert.shop.cert_pem', 'tls_private_key.key.private_key_pem'),
        edge:
          lookup(crt) +
          pair('one', 'data.local_file.half.content', `file("${key}")`) +
          pair('both', `file("${crt}")`, `file("${key}")`),
        copy: lookup(crt) + pair('one', 'data.local_file.half.content', `file("${key}")`),
      })
      const { certs, edge, copy, run } = estate
      const leaked = keyOfPair(certs, 'shop')
      copy.write({ 'copied.key': certs.read('shop_key.txt') }).edit('main.tf', key, 'copied.key')

      const dry = await run('renew', { inputs: { ...NEW_KEY.inputs, 'dry-run': true } })
      expect(dry.of('edge').rollout.wouldApply).toEqual(
        expect.arrayContaining(['local_sensitive_file.one_key', 'local_file.both_crt']),
      )
      const { status, found } = await run('renew', NEW_KEY)
      const made = keyOfPair(certs, 'shop')
      expect(made).not.toBe(leaked)
      expect([keyOfPair(edge, 'one'), keyOfPair(edge, 'both'), keyOfPair(copy, 'one')]).toEqual([made, made, leaked])
      expect([status, found('copy', 'key-mismatch')]).toMatchObject([1, [{ address: 'local_sensitive_file.one_key' }]])
    })

    test('no command closes the replacement of a key that another root still has', async () => {
      const vault = await startVault()
      const key = 'data.terraform_remote_state.certs.outputs.key'
      const onHandedKey = SIGNED_BY_VAULT.replace(KEY('web'), '').replace('tls_private_key.web.private_key_pem', key)
      const { certs, edge, run } = await deployEstate(
        {
          certs:
            TLS_KEY +
            tlsCertificate('internal') +
            output('pem', 'tls_self_signed_cert.internal.cert_pem') +
            output('key', 'tls_private_key.key.private_key_pem'),
          edge: remoteState('certs') + onHandedKey + pair('shop', FROM_VAULT, key) + pair('internal', PEM, key),
        },
        { vault },
      )
      const keys = () => [keyOfPair(edge, 'shop'), keyOfPair(edge, 'internal')]
      const hasJournal = () => certs.read('terraform.tfstate').includes('certgate_renewal')
      const leaked = keyOfPair(edge, 'shop')
      await vault.deleteRole()
      expect(await run('renew', NEW_KEY)).toMatchObject({ status: 1 })
      for (const [command, options] of [['apply'], ['renew', only('certs')]] as const) {
        const { stdout, of } = await run(command, options)
        expect([keys(), hasJournal(), of('certs').rollout.outcome]).toEqual([[leaked, leaked], true, 'unverified'])
        expect(stdout).not.toMatch(/Replaced the private key|Deployed the current certificate/)
      }
      await vault.restoreRole()
      expect(await run('renew')).toMatchObject({ status: 0 })
      const made = publicKeyIn(stateOf(certs, 'tls_private_key', 'key')[0].attributes.private_key_pem)
      expect([keys(), hasJournal()]).toEqual([[made, made], false])
    })
  },
  ['estate'],
)
