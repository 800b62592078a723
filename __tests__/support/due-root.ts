import { X509Certificate } from 'node:crypto'
import { scratchDir } from './cleanup.js'
import { Folder } from './folder.js'
import { Repository } from './repository.js'
import type { Vault } from './vault.js'

export const CERTIFICATE = 'vault_pki_secret_backend_cert.web'

/**
 * A deployed root whose Vault certificate lasts 90 days and has ten left; the next will have 90. Its state and what it
 * serves are outside the repository, as they would be, so that every clone works on the same ones.
 */
export async function deployDueRoot(vault: Vault, { path = '.', revoke = false } = {}) {
  const world = new Folder(scratchDir())
  const main = `terraform {
  backend "local" {
    path          = "${world.path('state')}"
    workspace_dir = "${world.path('workspaces')}"
  }
}

resource "vault_pki_secret_backend_cert" "web" {
  backend               = "pki"
  name                  = "web"
  common_name           = "www.example.com"
  auto_renew            = true
  min_seconds_remaining = 2592000
  revoke                = ${revoke}
}

resource "local_sensitive_file" "served" {
  filename = "${world.path('served.pem')}"
  content  = "\${${CERTIFICATE}.certificate}\\n\${${CERTIFICATE}.private_key}"
}

resource "local_file" "release" {
  filename = "${world.path('release.txt')}"
  content  = "v1"
}
`
  const repository = new Repository()
  const root = repository.root(path, { env: vault.env }).write({ 'main.tf': main })
  // Vault backdates a certificate no further than its CA.
  const ca = { common_name: 'Older CA', key_type: 'ec', ttl: '87600h', not_before_duration: '8760h' }
  const { issuer_id: issuer_ref } = await vault.api('POST', `${vault.mount}/root/generate/internal`, ca)
  const restoreIssuer = () => vault.restoreRole({ issuer_ref, ttl: '2160h' })

  async function deployDueCertificate() {
    await vault.restoreRole({ issuer_ref, ttl: '240h', not_before_duration: '1920h' })
    await root.apply(`-replace=${CERTIFICATE}`)
    await restoreIssuer()
  }

  await deployDueCertificate()
  const baseline = await vault.issuedCount()
  const issuedSince = async () => (await vault.issuedCount()) - baseline

  /** The fingerprint of the certificate in service. */
  const served = () => new X509Certificate(world.read('served.pem')).fingerprint256.replaceAll(':', '').toLowerCase()
  return { repository, root, world, served, issuedSince, restoreIssuer, deployDueCertificate }
}
