import { beforeAll, expect, test } from '@jest/globals'
import { judgeLive } from '../../support/real-plan.js'
import { createRoot } from '../../support/repository.js'
import type { Root } from '../../support/root.js'
import { startVault, type Vault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'

const MAIN = `
variable "ttl" { default = "2160h" }
variable "alt_name" { default = "www.example.com" }
variable "root_name" { default = "Own Root" }

resource "vault_mount" "ca" {
  for_each              = toset(["root", "intermediate"])
  path                  = each.key
  type                  = "pki"
  max_lease_ttl_seconds = 315360000
}
resource "vault_pki_secret_backend_root_cert" "ca" {
  backend     = vault_mount.ca["root"].path
  type        = "internal"
  common_name = var.root_name
  key_type    = "ec"
  key_bits    = 256
  ttl         = "87600h"
}
resource "vault_pki_secret_backend_intermediate_cert_request" "ca" {
  backend     = vault_mount.ca["intermediate"].path
  type        = "internal"
  common_name = "Own Intermediate"
  key_type    = "ec"
  key_bits    = 256
}
resource "vault_pki_secret_backend_root_sign_intermediate" "ca" {
  backend     = vault_pki_secret_backend_root_cert.ca.backend
  csr         = vault_pki_secret_backend_intermediate_cert_request.ca.csr
  common_name = "Own Intermediate"
  ttl         = "43800h"
}
resource "vault_pki_secret_backend_intermediate_set_signed" "ca" {
  backend     = vault_mount.ca["intermediate"].path
  certificate = vault_pki_secret_backend_root_sign_intermediate.ca.certificate
}

resource "tls_private_key" "api" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}
resource "tls_cert_request" "api" {
  private_key_pem = tls_private_key.api.private_key_pem
  subject { common_name = "api.example.com" }
}
resource "vault_pki_secret_backend_sign" "api" {
  backend     = "pki"
  name        = "web"
  common_name = "api.example.com"
  csr         = tls_cert_request.api.cert_request_pem
  format      = "der"
  ttl         = var.ttl
}

resource "vault_pki_secret_backend_cert" "web" {
  backend     = "pki"
  name        = "web"
  common_name = "www.example.com"
  alt_names   = [var.alt_name]
  ttl         = var.ttl
  auto_renew  = true
  revoke      = true
  # lifecycle
}
resource "terraform_data" "binding" {
  input = vault_pki_secret_backend_cert.web.certificate
}
`

const WEB = 'vault_pki_secret_backend_cert.web'
const NEW_NAME = '-var=alt_name=new.example.com'

describeWithTools('real Vault', () => {
  let vault: Vault
  let root: Root

  beforeAll(async () => {
    vault = await startVault()
    root = createRoot({ 'main.tf': MAIN }, { env: vault.env })
    await root.apply()
  })

  test('has every type read and quiet, and only the leaves due in their last week', async () => {
    const { findings, certificates } = await judgeLive(root, ['-refresh-only'], { now: Date.now() + 84 * 86_400_000 })
    expect(findings.map(({ rule, address }) => `${rule} ${address}`).sort()).toEqual([
      `certificate-due ${WEB}`,
      'certificate-due vault_pki_secret_backend_sign.api',
      'never-renews vault_pki_secret_backend_sign.api',
    ])
    expect(certificates.filter(({ fingerprint }) => fingerprint)).toHaveLength(6)
  })

  test('takes a new ttl at the next renewal, which is only a notice', async () => {
    const message = expect.stringMatching(/`ttl` .* takes effect at the next renewal, which is due on \d{4}-/)
    expect((await judgeLive(root, ['-var=ttl=1000h'])).findings).toMatchObject([
      { rule: 'silent-no-op', severity: 'notice', address: WEB, message },
      { rule: 'silent-no-op', severity: 'notice', address: 'vault_pki_secret_backend_sign.api', message },
    ])
  })

  test('warns of a new ttl that is inside the renewal window', async () => {
    expect((await judgeLive(root, ['-var=ttl=86400'])).alarms).toEqual(['warn window-unworkable'])
  })

  test('would delete a root from under its intermediate', async () => {
    expect((await judgeLive(root, ['-var=root_name=Other'])).alarms).toEqual(['block trust-root-replaced'])
  })

  test('would revoke a certificate that is held, unless the new one comes first', async () => {
    expect((await judgeLive(root, [NEW_NAME])).alarms).toEqual(['block revoke-while-served'])
    root.edit('main.tf', '# lifecycle', 'lifecycle { create_before_destroy = true }')
    expect((await judgeLive(root, [NEW_NAME])).alarms).toEqual([])
  })

  test('leaves a deposed certificate behind when the binding fails', async () => {
    root.edit(
      'main.tf',
      /input = .*/,
      `input = ${WEB}.certificate\n  triggers_replace = 1\n  provisioner "local-exec" { command = "false" }`,
    )
    await expect(root.apply(NEW_NAME)).rejects.toThrow('local-exec')
    const { findings } = await judgeLive(root, ['-refresh-only', NEW_NAME])
    expect(findings.filter(({ rule }) => rule === 'rotation-incomplete').map(({ message }) => message)).toEqual([
      expect.stringContaining('has a deposed object'),
      expect.stringContaining('is tainted'),
    ])
  })
})
