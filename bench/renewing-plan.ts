// Plans in which every certificate is being replaced, so that each file that has a copy of one gets a finding.
import { createHash, createPublicKey, randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { daysFrom, keyToPem, makeCertificate, type Certificate } from '../__tests__/support/certificates.js'
import { NOW, issued, type Expected } from './large-plan.js'
import { planDocument, type Instance } from './plan-document.js'

/** How many of the resources are certificates, and how many are files with a copy of one. */
export const SHAPES = {
  distinct: (resources: number) => ({ certificates: resources / 20, files: resources / 20 }),
  wildcard: (resources: number) => ({ certificates: 1, files: resources / 10 }),
}

const DIGESTS = ['md5', 'sha1', 'sha256', 'sha512']

function issuer(key: string, leaf: Certificate): Instance[] {
  const private_key_pem = keyToPem(leaf.key, 'sec1')
  const public_key_pem = createPublicKey(leaf.key).export({ type: 'spki', format: 'pem' })
  const keys = { private_key_pem, public_key_pem, private_key_pem_pkcs8: leaf.keyPem }
  return [
    { type: 'tls_private_key', name: 'web', key, values: { algorithm: 'ECDSA', id: randomUUID(), ...keys } },
    {
      type: 'tls_self_signed_cert',
      name: 'web',
      key,
      values: {
        ...issued(leaf),
        allowed_uses: ['server_auth'],
        dns_names: [`${key}.example.com`],
        early_renewal_hours: 720,
        private_key_pem,
      },
      references: { private_key_pem: 'tls_private_key.web.private_key_pem' },
      dependsOn: ['module.sites.tls_private_key.web'],
      change: {
        actions: ['delete', 'create'],
        unknown: ['cert_pem', 'id', 'validity_end_time', 'validity_start_time'],
      },
    },
  ]
}

function file(key: string, { pem }: Certificate): Instance {
  const digests = DIGESTS.map((name) => [`content_${name}`, createHash(name).update(pem).digest('hex')])
  const computed = { ...Object.fromEntries(digests), id: randomUUID() }
  return {
    type: 'local_file',
    name: 'served',
    key,
    values: { content: pem, content_base64: null, file_permission: '0777', filename: `${key}.pem`, ...computed },
    references: { content: 'tls_self_signed_cert.web.cert_pem' },
    dependsOn: ['module.sites.tls_private_key.web', 'module.sites.tls_self_signed_cert.web'],
    change: { actions: ['delete', 'create'], unknown: ['content', ...Object.keys(computed)], forcedBy: 'content' },
  }
}

function ordinary(key: string): Instance {
  return {
    type: 'terraform_data',
    name: 'app',
    key,
    values: { id: randomUUID(), input: 'host0.pem', output: 'host0.pem', triggers_replace: null },
    references: { input: 'local_file.served.filename' },
    dependsOn: ['local_file.served', 'tls_private_key.web', 'tls_self_signed_cert.web'].map(
      (one) => `module.sites.${one}`,
    ),
  }
}

export function writeRenewingPlan(path: string, shape: keyof typeof SHAPES, resources: number): Expected {
  const { certificates, files } = SHAPES[shape](resources)
  const keys = (length: number) => Array.from({ length }, (_, at) => `host${at}`)
  const leaves = keys(certificates).map((key) =>
    makeCertificate({ names: [`${key}.example.com`], notAfter: daysFrom(NOW, 70) }),
  )
  const instances = [
    ...leaves.flatMap((leaf, at) => issuer(`host${at}`, leaf)),
    ...keys(files).map((key, at) => file(key, leaves[at % certificates] as Certificate)),
    ...keys(resources - 2 * certificates - files).map(ordinary),
  ]
  writeFileSync(path, JSON.stringify(planDocument([{ name: 'sites', instances }], NOW)))
  return {
    fingerprints: new Set(leaves.map(({ fingerprint }) => fingerprint)),
    due: [],
    unbound: keys(files).map((key) => `module.sites.local_file.served["${key}"]`),
    deleted: [],
  }
}
