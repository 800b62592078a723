import { scratchDir } from '../__tests__/support/cleanup.js'
import { Folder } from '../__tests__/support/folder.js'
import { tools } from '../__tests__/support/tools.js'

export const WINDOW_HOURS = 720

/** The HCL of `tls_self_signed_cert.service` and its keys. `hours` is an expression. */
export const certificates = (count: number, hours = '2160') => `
resource "tls_private_key" "service" {
  count       = ${count}
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}
resource "tls_self_signed_cert" "service" {
  count                 = ${count}
  private_key_pem       = tls_private_key.service[count.index].private_key_pem
  dns_names             = ["service-\${count.index}.example.com"]
  validity_period_hours = ${hours}
  early_renewal_hours   = ${WINDOW_HOURS}
  allowed_uses          = ["server_auth"]
}`

/** The real Terraform, behind a script that notes a shell word for each call. */
export function watchedTerraform(word: string) {
  const folder = new Folder(scratchDir())
  const script = `#!/bin/sh\necho "${word}" >> "${folder.path('calls')}"\nexec "${tools.terraform}" "$@"\n`
  const tool = folder.write({ terraform: script }).path('terraform')
  return { tool, calls: () => folder.read('calls').trim().split('\n') }
}
