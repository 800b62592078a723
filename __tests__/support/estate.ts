// A repository of many small roots. Their states lie outside it, so that a clone finds them too.
import { posix } from 'node:path'
import { scratchDir } from './cleanup.js'
import { Folder, type Files } from './folder.js'
import { Repository, createRoot } from './repository.js'

export interface EstateRoot {
  /** Its certificate is inside its renewal window. */
  due?: boolean
  /** It takes its certificate from modules/certificate. */
  shared?: boolean
  /** A syntax error. */
  broken?: boolean
  /** Default: only the default one. */
  workspaces?: string[]
  files?: Files
}

const certificate = (hours: string) => `
resource "tls_private_key" "web" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["www.example.com"]
  validity_period_hours = 2160
  early_renewal_hours   = ${hours}
  allowed_uses          = ["server_auth"]
}
`

const MODULE = { 'modules/certificate/main.tf': `variable "window" {}\n${certificate('var.window')}` }

function resources(path: string, { due, shared }: EstateRoot) {
  // A window as long as the lifetime is due at once, without a pinned clock, which `apply` refuses.
  const hours = due ? '2160' : '720'
  const source = posix.relative(path, 'modules/certificate')
  return shared ? `module "certificate" {\n  source = "${source}"\n  window = ${hours}\n}\n` : certificate(hours)
}

const states = new Map<string, string>()

/** Each kind of root is applied once, and the others get a copy of its state. */
async function stateOf(kind: EstateRoot) {
  const text = resources('root', kind)
  if (!states.has(text)) {
    const root = createRoot({ ...MODULE, 'root/main.tf': text }).repository.root('root')
    await root.apply()
    states.set(text, root.read('terraform.tfstate'))
  }
  return states.get(text) ?? ''
}

export class Estate extends Repository {
  readonly states = new Folder(scratchDir())

  async add(path: string, kind: EstateRoot = {}) {
    const state = await stateOf(kind)
    for (const workspace of kind.workspaces ?? ['default']) this.states.write({ [stateFile(path, workspace)]: state })
    if (kind.shared) this.write(MODULE)
    new Folder(this.path(path)).write({
      'backend.tf': `terraform {
  backend "local" {
    path          = "${this.states.path(stateFile(path, 'default'))}"
    workspace_dir = "${this.states.path(path)}"
  }
}
`,
      'main.tf': resources(path, kind) + (kind.broken ? 'resource "terraform_data" {\n' : ''),
      ...kind.files,
    })
  }

  /** The attributes of a root's resources, by type. */
  state(path: string) {
    const { resources: all } = JSON.parse(this.states.read(stateFile(path, 'default')))
    return Object.fromEntries(all.map(({ type, instances }) => [type, instances[0].attributes]))
  }
}

function stateFile(path: string, workspace: string) {
  return `${path}/${workspace}/terraform.tfstate`
}
