import { expect } from '@jest/globals'
import { Repository } from '../../support/repository.js'
import { runAction } from '../../support/run.js'
import { TLS_KEY, tlsCertificate } from '../rollout/roots.js'

export const CERTIFICATE = 'tls_self_signed_cert.web'
export const PEM = 'data.terraform_remote_state.certs.outputs.pem'

export const output = (name, value) => `output "${name}" {\n  value = ${value}\n  sensitive = true\n}\n`
export const file = (name, content) =>
  `resource "local_file" "${name}" {\n  filename = "${name}.txt"\n  content = ${content}\n}\n`
export const remoteState = (name) =>
  `data "terraform_remote_state" "${name}" {\n  backend = "local"\n  config = { path = "../${name}/terraform.tfstate" }\n}\n`

/** A step whose effect is outside the state: it writes `NAME.txt`, and fails while the file `fail` exists. */
export const step = (name, trigger, value) =>
  `resource "terraform_data" "${name}" {\n  ${trigger}\n  provisioner "local-exec" {\n    command = "test ! -e fail && printf %s \\"$VALUE\\" > ${name}.txt"\n    environment = { VALUE = ${value} }\n  }\n}\n`

export const ISSUER = TLS_KEY + tlsCertificate('web') + output('pem', `${CERTIFICATE}.cert_pem`)
export const USER = remoteState('certs') + file('served', PEM) + file('unrelated', '"one"')

/** Roots that certgate.yml lists in reverse, so that their order there cannot be what works. */
export function writeEstate(roots: Record<string, string>, { tool = 'terraform', env = {}, settings = {} } = {}) {
  const entries = Object.keys(roots)
    .reverse()
    .map((path) => ({ path, ...settings[path] }))
  const repository = new Repository({ '.github/certgate.yml': JSON.stringify({ roots: entries }) })
  const all = Object.fromEntries(
    Object.entries(roots).map(([path, main]) => [
      path,
      repository.root(path, { tool, env }).write({ 'main.tf': main }),
    ]),
  )
  async function run(command, { inputs = {}, ...more } = {}) {
    const notify = 'github' in more ? 'issue' : 'none'
    const binary = Object.values(all)[0].binary
    const result = await runAction({
      cwd: repository.dir,
      env,
      event: { name: 'push' },
      inputs: { command, tool: binary, notify, ...inputs },
      ...more,
    })
    expect(result.published).not.toMatch(/PRIVATE KEY|BEGIN CERTIFICATE/)
    const of = (path) => result.report.roots.find((root) => root.path === path)
    const found = (path, wanted) => of(path).findings.filter(({ rule }) => rule === wanted)
    return { ...result, of, found }
  }
  return { ...all, repository, run }
}

export async function deployEstate(roots: Record<string, string>, { vault, ...options } = {}) {
  await vault?.restoreRole({ ttl: '240h' })
  const estate = writeEstate(roots, { ...options, env: vault?.env })
  for (const path of Object.keys(roots)) await estate[path].apply()
  await vault?.restoreRole({ ttl: '2160h' })
  return estate
}

export const only = (...paths) => ({ inputs: { 'working-directory': paths } })
