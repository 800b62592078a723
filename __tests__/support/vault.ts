import { X509Certificate, randomUUID } from 'node:crypto'
import { startChild } from './child.js'
import { LOOPBACK, freePort } from './loopback.js'
import { tools } from './tools.js'

const MOUNT = 'pki'
const ROLE = 'web'

async function launch(token: string, attemptsLeft = 3) {
  const host = `${LOOPBACK}:${await freePort()}`
  const args = ['server', '-dev', '-dev-no-store-token', `-dev-root-token-id=${token}`, `-dev-listen-address=${host}`]
  const server = startChild(tools.vault, [...args, '-log-level=error'], { env: { GOGC: '200' } })
  try {
    const [, unsealKey] = await server.waitFor(/Unseal Key: (\S+)\s[^]*Root Token/)
    return { address: `http://${host}`, unsealKey, stop: server.kill }
  } catch (error) {
    // Something else can take the port between our finding it free and Vault listening on it.
    if (attemptsLeft === 1 || !String(error).includes('address already in use')) throw error
    return launch(token, attemptsLeft - 1)
  }
}

/** A real Vault dev server whose `pki` mount has a root CA and a role, `web`, that issues for any name. */
export async function startVault() {
  const token = `root-${randomUUID()}`
  const { address, unsealKey, stop } = await launch(token)
  let caPem = ''
  let caSerial = ''

  async function api(method: string, path: string, body?: object) {
    const headers = { 'x-vault-token': token }
    const response = await fetch(`${address}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) })
    const text = await response.text()
    if (!response.ok) throw new Error(`Vault answered ${method} ${path} with ${response.status}: ${text}`)
    return text === '' ? undefined : JSON.parse(text).data
  }

  function restoreRole(settings: object = {}) {
    // EC keys, because making an RSA one is most of the time that issuing takes.
    const role = { allow_any_name: true, key_type: 'ec', key_bits: 256, max_ttl: '8760h', ...settings }
    return api('POST', `${MOUNT}/roles/${ROLE}`, role)
  }

  async function mount() {
    await api('POST', `sys/mounts/${MOUNT}`, { type: 'pki', config: { max_lease_ttl: '87600h' } })
    const ca = { common_name: 'Test Root CA', key_type: 'ec', ttl: '87600h' }
    const root = await api('POST', `${MOUNT}/root/generate/internal`, ca)
    caPem = root.certificate
    caSerial = root.serial_number
    await restoreRole()
  }

  const unseal = () => api('PUT', 'sys/unseal', { key: unsealKey })

  /** The serial of every certificate issued, but for the CA's own, in no useful order. */
  async function issuedSerials(): Promise<string[]> {
    const { keys } = await api('GET', `${MOUNT}/certs?list=true`)
    return keys.filter((serial: string) => serial !== caSerial)
  }

  await mount()
  return {
    address,
    token,
    mount: MOUNT,
    role: ROLE,
    get caPem() {
      return caPem
    },
    /** All that the vault provider needs: a root then has no use for a `provider` block. */
    env: { VAULT_ADDR: address, VAULT_TOKEN: token, TERRAFORM_VAULT_SKIP_CHILD_TOKEN: 'true', VAULT_MAX_RETRIES: '0' },
    api,
    /** Issuing fails, while plans still work. */
    deleteRole: () => api('DELETE', `${MOUNT}/roles/${ROLE}`),
    restoreRole,
    /** A full outage: every request fails. */
    seal: () => api('PUT', 'sys/seal'),
    unseal,
    issuedSerials,
    issuedCount: async () => (await issuedSerials()).length,
    /** Takes a certificate in PEM, or a serial in hex with or without separators. */
    async isRevoked(certificate: string) {
      const hex = certificate.includes('BEGIN') ? new X509Certificate(certificate).serialNumber : certificate
      const serial = hex.toLowerCase().match(/[\da-f]{2}/g) ?? []
      return (await api('GET', `${MOUNT}/cert/${serial.join(':')}`)).revocation_time > 0
    },
    /** As new, with another CA: far quicker than a server for each test. */
    async reset() {
      await unseal()
      await api('DELETE', `sys/mounts/${MOUNT}`)
      await mount()
    },
    stop,
  }
}

export type Vault = Awaited<ReturnType<typeof startVault>>
