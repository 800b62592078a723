import { expect, test } from '@jest/globals'
import { createRoot } from '../../support/repository.js'
import { startVault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'

const MAIN = `
resource "vault_pki_secret_backend_cert" "web" {
  backend     = "pki"
  name        = "web"
  common_name = "example.com"
  revoke      = true
}

output "certificate" {
  value = vault_pki_secret_backend_cert.web.certificate
}
`

describeWithTools('the Vault dev server', () => {
  test('issues, revokes, refuses and is sealed', async () => {
    const vault = await startVault()
    const root = createRoot({ 'main.tf': MAIN }, { env: vault.env })
    await root.apply()
    const certificate = await root.output('certificate')
    expect([await vault.issuedCount(), await vault.isRevoked(certificate)]).toEqual([1, false])

    await vault.deleteRole()
    await expect(root.apply('-replace=vault_pki_secret_backend_cert.web')).rejects.toThrow('unknown role')
    expect([await vault.issuedCount(), await vault.isRevoked(certificate)]).toEqual([1, true])
    expect(await root.pendingChanges()).toEqual({ 'vault_pki_secret_backend_cert.web': 'create' })

    await vault.seal()
    await expect(vault.issuedCount()).rejects.toThrow('Vault is sealed')
    await vault.reset()
    expect(await vault.issuedCount()).toBe(0)
  })
})
