import { expect, test } from '@jest/globals'
import { X509Certificate } from 'node:crypto'
import { delimiter, dirname } from 'node:path'
import { makeCertificate } from '../../support/certificates.js'
import { scratchDir } from '../../support/cleanup.js'
import { Folder } from '../../support/folder.js'
import { startNginx } from '../../support/nginx.js'
import { Repository } from '../../support/repository.js'
import { runAction, runCli } from '../../support/run.js'
import { handshake, keepShakingHands } from '../../support/tls.js'
import { tools } from '../../support/tools.js'
import { describeWithTools } from '../../support/with-tools.js'
import { NO_WINDOW, TLS_KEY, editState, expectOutputs, fingerprintOf, stateOf } from '../rollout/roots.js'
import { output } from './estates.js'

const CA = `${TLS_KEY}
resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.key.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 87600
  allowed_uses          = ["cert_signing"]
  subject { common_name = "Example CA" }
}
${output('pem', 'tls_self_signed_cert.ca.cert_pem')}${output('key', 'tls_private_key.key.private_key_pem')}`

const LEAF = `${TLS_KEY}
resource "tls_cert_request" "web" {
  private_key_pem = tls_private_key.key.private_key_pem
  dns_names       = ["web.example.com"]
}
resource "tls_locally_signed_cert" "web" {
  cert_request_pem   = tls_cert_request.web.cert_request_pem
  ca_cert_pem        = local.given.pem
  ca_private_key_pem = local.given.key
  allowed_uses       = ["server_auth"]
  ${NO_WINDOW.tls}
}
${output('pem', 'tls_locally_signed_cert.web.cert_pem')}${output('key', 'tls_private_key.key.private_key_pem')}`

const edge = ({ folder, reload }) => `
resource "local_file" "certificate" {
  filename = "${folder.path('tls.crt')}"
  content  = local.given.pem
}
resource "local_sensitive_file" "key" {
  filename = "${folder.path('tls.key')}"
  content  = local.given.key
}
resource "terraform_data" "reload" {
  triggers_replace = [local_file.certificate.id, local_sensitive_file.key.id]
  provisioner "local-exec" { command = "${reload}" }
}
`

/** Each gives the files of a root whose `local.given` are the outputs of the root `from`. */
const LAYOUTS = {
  'plain roots': (name, from, main, statePath) => ({
    [`live/${name}/main.tf`]: main,
    [`live/${name}/backend.tf`]: `terraform {\n  backend "local" { path = "${statePath(name)}" }\n}\n`,
    [`live/${name}/given.tf`]: from
      ? `data "terraform_remote_state" "${from}" {
  backend = "local"
  config  = { path = "${statePath(from)}" }
}
locals { given = data.terraform_remote_state.${from}.outputs }
`
      : '',
  }),
  'Terragrunt units': (name, from, main, statePath) => ({
    [`stacks/${name}/main.tf`]: main,
    [`stacks/${name}/given.tf`]: from
      ? 'variable "pem" {}\nvariable "key" { sensitive = true }\nlocals { given = { pem = var.pem, key = var.key } }\n'
      : '',
    [`live/${name}/terragrunt.hcl`]: `terraform { source = "../../stacks/${name}" }
terraform_binary = "terraform"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${statePath(name)}" }
}
${from ? `dependency "it" { config_path = "../${from}" }\ninputs = { pem = dependency.it.outputs.pem, key = dependency.it.outputs.key }` : ''}
`,
  }),
}

describeWithTools(
  'a CA, a leaf and nginx, each in a root of its own',
  () => {
    test.each(Object.keys(LAYOUTS))('as %s go through init, apply and one renew', async (layout) => {
      const nginx = await startNginx(makeCertificate({ names: ['placeholder.example.com'] }))
      const states = new Folder(scratchDir())
      const [ca, leaf] = ['pki', 'leaf'].map((name) => new Folder(states.path(name)))
      const root = (name, from, main) =>
        LAYOUTS[layout](name, from, main, (one) => states.path(`${one}/terraform.tfstate`))
      // By their names they would go in the wrong order.
      const files = { ...root('pki', '', CA), ...root('leaf', 'pki', LEAF), ...root('edge', 'leaf', edge(nginx)) }
      const repository = new Repository(files)
      const env = { PATH: [tools.bin, dirname(tools.terragrunt), process.env.PATH].join(delimiter) }
      const run = (command) =>
        runAction({
          cwd: repository.dir,
          env,
          event: { name: 'push' },
          inputs: { command, notify: 'none', approval: 'none', 'verify-timeout': '20s' },
        })
      const issued = () => stateOf(leaf, 'tls_locally_signed_cert', 'web')[0].attributes.cert_pem

      expect((await runCli(['init'], { cwd: repository.dir, env })).status).toBe(0)
      const settings = '.github/certgate.yml'
      const endpoint = `{ host: 127.0.0.1, port: ${nginx.port}, server-name: web.example.com }`
      repository.write({ [settings]: `${repository.read(settings)}\nendpoints: [${endpoint}]\n` })
      const applied = await run('apply')
      expectOutputs(applied, { status: 0 })
      expect(applied.stdout).not.toMatch(/not-deployed|not verified/)
      const old = issued()
      await expect(handshake(nginx)).resolves.toBe(fingerprintOf(old))

      const main = Object.keys(files).find((name) => name.endsWith('leaf/main.tf'))
      repository.edit(main, NO_WINDOW.tls, 'validity_period_hours = 2160\n  early_renewal_hours = 720')
      editState(leaf, ({ attributes }, { type }) => {
        if (type.endsWith('_cert')) Object.assign(attributes, { validity_period_hours: 2160, early_renewal_hours: 720 })
      })
      expectOutputs(await run('scan'), { 'renewal-due': 'true' })

      const client = keepShakingHands(nginx)
      expectOutputs(await run('renew'), { status: 0, verdict: 'pass', 'renewal-outcome': 'renewed' })
      const { fingerprints, failures } = await client.stop()
      expect([fingerprints[0], fingerprints.at(-1), failures]).toEqual([fingerprintOf(old), fingerprintOf(issued()), 0])
      expect(issued()).not.toBe(old)
      const authority = new X509Certificate(stateOf(ca, 'tls_self_signed_cert', 'ca')[0].attributes.cert_pem)
      expect(new X509Certificate(issued()).verify(authority.publicKey)).toBe(true)
      expectOutputs(await run('scan'), { verdict: 'pass' })
    })
  },
  ['estate'],
)
