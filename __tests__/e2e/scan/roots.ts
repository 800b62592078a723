import { createHash, createPrivateKey } from 'node:crypto'
import { daysFrom, makeCertificate } from '../../support/certificates.js'
import type { Files } from '../../support/folder.js'
import { createRoot } from '../../support/repository.js'
import type { Root } from '../../support/root.js'
import { runAction, type ActionOptions } from '../../support/run.js'
import type { Tool } from '../../support/tools.js'

export const HOST = 'shop.example.com'
export const WEB = 'tls_self_signed_cert.web'

export const POSTCONDITION = `lifecycle {
    postcondition {
      condition     = !self.ready_for_renewal
      error_message = "Time to renew."
    }
  }`

/** A 90-day certificate. */
export function certificate({ window = '720', inside = '' } = {}) {
  return `
resource "tls_private_key" "web" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["${HOST}"]
  validity_period_hours = 2160
  early_renewal_hours   = ${window}
  allowed_uses          = ["server_auth"]
  subject {
    common_name = "${HOST}"
  }
  ${inside}
}
`
}

export const SERVED = `
resource "local_file" "served" {
  filename = "served.pem"
  content  = tls_self_signed_cert.web.cert_pem
}
`

export async function applied(files: Files, tool: Tool = 'terraform') {
  const root = createRoot(files, { tool })
  await root.apply()
  return root
}

/** Providers read the real clock, so time is made to pass by swapping an older certificate into the state. */
export function age(root: Root, daysLeft: number, stateFile = 'terraform.tfstate') {
  const state = JSON.parse(root.read(stateFile))
  const attributesOf = (type: string) =>
    state.resources.find((one: { type: string }) => one.type === type)?.instances[0].attributes
  const key = createPrivateKey(attributesOf('tls_private_key').private_key_pem)
  const old = makeCertificate({ names: [HOST], key, notAfter: daysFrom(Date.now(), daysLeft + 0.5) })
  Object.assign(attributesOf('tls_self_signed_cert'), {
    cert_pem: old.pem,
    validity_start_time: old.notBefore.toISOString(),
    validity_end_time: old.notAfter.toISOString(),
  })
  const file = attributesOf('local_file')
  if (file) {
    Object.assign(file, { content: old.pem, id: createHash('sha1').update(old.pem).digest('hex') })
    root.write({ [file.filename]: old.pem })
  }
  root.write({ [stateFile]: JSON.stringify(state) })
  return old
}

/** What a held release leaves behind. */
export function leaveHoldInState(root: Root) {
  root.edit('terraform.tfstate', /"early_renewal_hours": ?720/, '"early_renewal_hours":0')
}

/** The text of a raw state with one certificate. */
export function stateWith(daysLeft: number, from: number | string = Date.now()) {
  const { pem } = makeCertificate({ names: [HOST], notAfter: daysFrom(from, daysLeft + 0.5) })
  const instances = [{ attributes: { cert_pem: pem, early_renewal_hours: 720 } }]
  const provider = 'provider["example.com/hashicorp/tls"]'
  const resource = { mode: 'managed', type: 'tls_self_signed_cert', name: 'web', provider, instances }
  return JSON.stringify({ version: 4, resources: [resource] })
}

export async function scan(root: Root, options: ActionOptions = {}) {
  const inputs = { tool: root.binary, ...options.inputs }
  const result = await runAction({ cwd: root.repository.dir, ...options, inputs, env: { ...root.env, ...options.env } })
  const [scanned] = result.report.roots
  const findings: { rule: string; severity: string; address: string; message: string }[] = scanned?.findings ?? []
  return {
    ...result,
    scanned,
    findings,
    rules: findings.map(({ rule }) => rule).sort(),
    plans: result.stdout.match(/^plan: /gm)?.length ?? 0,
  }
}
