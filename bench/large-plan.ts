// A platform of teams. Each team has a CA and 24 services; each service has a key, a request, a certificate, a store,
// a binding, and resources that have nothing to do with certificates.
import { createHash, createPublicKey, randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import {
  daysFrom,
  keyToPem,
  makeCa,
  makeCertificate,
  makeCsr,
  type Certificate,
} from '../__tests__/support/certificates.js'
import { planDocument, type Instance, type Module } from './plan-document.js'

export const NOW = '2027-03-01T00:00:00Z'

const RESOURCES_PER_TEAM = 500
const SERVICES_PER_TEAM = 24
/** Each of these depends on every certificate of the plan. */
const DASHBOARDS = 100
const ACCOUNT = 'us-east-1:123456789012'

/** What a right answer has in it. */
export interface Expected {
  fingerprints: Set<string>
  /** Issuers. */
  due: string[]
  /** Bindings that are destroyed before their new certificate exists. */
  unbound: string[]
  /** Their stores. */
  deleted: string[]
}

interface Service {
  team: string
  name: string
  /** Half of the teams use `for_each`; the others have a block for each resource. */
  keyed: boolean
  due: boolean
  /** Stored in IAM, where a renewal replaces the store and the binding. In ACM it updates the store. */
  fragile: boolean
}

const sha1 = (text: string) => createHash('sha1').update(text).digest('hex')
const tagsOf = (team: string) => ({ environment: 'production', team, 'managed-by': 'terraform' })
const nameOf = ({ keyed, name }: Service) => (keyed ? 'service' : name)
const localOf = (service: Service, type: string) => `${type}.${nameOf(service)}`
const blockOf = (service: Service, type: string) => `module.${service.team}.${localOf(service, type)}`
const addressOf = (service: Service, type: string) =>
  `${blockOf(service, type)}${service.keyed ? `["${service.name}"]` : ''}`

export function issued({ pem, serial, notBefore, notAfter }: Certificate) {
  return {
    cert_pem: pem,
    id: String(serial),
    ready_for_renewal: false,
    set_subject_key_id: false,
    validity_end_time: notAfter.toISOString(),
    validity_period_hours: (notAfter.getTime() - notBefore.getTime()) / 3_600_000,
    validity_start_time: notBefore.toISOString(),
  }
}

function issuerChain(service: Service, host: string, leaf: Certificate, ca: Certificate) {
  const private_key_pem = keyToPem(leaf.key, 'sec1')
  const cert_request_pem = makeCsr({ names: [host], key: leaf.key }).pem
  const public_key_pem = createPublicKey(leaf.key).export({ type: 'spki', format: 'pem' })
  const key = { algorithm: 'ECDSA', ecdsa_curve: 'P256', id: sha1(host), private_key_pem, public_key_pem }
  const request = { cert_request_pem, dns_names: [host], private_key_pem, subject: [{ common_name: host }] }
  const renewal = {
    actions: ['delete', 'create'],
    unknown: ['cert_pem', 'id', 'validity_end_time', 'validity_start_time'],
    set: { ready_for_renewal: false },
    forcedBy: 'ready_for_renewal',
  }
  return [
    { type: 'tls_private_key', values: { ...key, private_key_pem_pkcs8: leaf.keyPem } },
    {
      type: 'tls_cert_request',
      values: { ...request, id: sha1(cert_request_pem) },
      references: { private_key_pem: `${localOf(service, 'tls_private_key')}.private_key_pem` },
    },
    {
      type: 'tls_locally_signed_cert',
      values: {
        ...issued(leaf),
        allowed_uses: ['digital_signature', 'server_auth'],
        ca_cert_pem: ca.pem,
        ca_private_key_pem: ca.keyPem,
        cert_request_pem,
        early_renewal_hours: 720,
        is_ca_certificate: false,
        ready_for_renewal: service.due,
      },
      references: {
        ca_cert_pem: 'local.ca_cert_pem',
        cert_request_pem: `${localOf(service, 'tls_cert_request')}.cert_request_pem`,
      },
      change: service.due ? renewal : undefined,
    },
  ]
}

function consumers(service: Service, host: string, leaf: Certificate, ca: Certificate) {
  const { due, fragile, team } = service
  const type = fragile ? 'aws_iam_server_certificate' : 'aws_acm_certificate'
  const arn = fragile
    ? `arn:aws:iam::123456789012:server-certificate/${host}`
    : `arn:aws:acm:${ACCOUNT}:certificate/${randomUUID()}`
  const [start, end] = [leaf.notBefore.toISOString(), leaf.notAfter.toISOString()]
  const own = fragile
    ? { name: host, path: '/', expiration: end }
    : { domain_name: host, not_after: end, not_before: start, status: 'ISSUED', type: 'IMPORTED' }
  const payload = { certificate_body: leaf.pem, certificate_chain: ca.pem, private_key: keyToPem(leaf.key, 'sec1') }
  const listener_arn = `arn:aws:elasticloadbalancing:${ACCOUNT}:listener/app/${team}/${sha1(team).slice(0, 16)}`
  const replaced = (forcedBy: string, ...more: string[]) => ({
    actions: ['delete', 'create'],
    unknown: [forcedBy, 'id', ...more],
    forcedBy,
  })
  const renewal = fragile
    ? replaced('certificate_body', 'arn', 'expiration')
    : { actions: ['update'], unknown: ['certificate_body'] }
  return [
    {
      type,
      values: { arn, id: arn, ...payload, ...own, tags: tagsOf(team), tags_all: tagsOf(team) },
      references: {
        certificate_body: `${localOf(service, 'tls_locally_signed_cert')}.cert_pem`,
        private_key: `${localOf(service, 'tls_private_key')}.private_key_pem`,
      },
      change: due ? renewal : undefined,
    },
    {
      type: 'aws_lb_listener_certificate',
      values: { certificate_arn: arn, id: `${listener_arn}_${arn}`, listener_arn, region: 'us-east-1' },
      references: { certificate_arn: `${localOf(service, type)}.arn` },
      change: due && fragile ? replaced('certificate_arn') : undefined,
    },
  ]
}

function serviceInstances(service: Service, ca: Certificate, expected: Expected): Instance[] {
  const host = `${service.name}.${service.team}.example.com`.replaceAll('_', '-')
  const leaf = makeCertificate({ names: [host], issuer: ca, notAfter: daysFrom(NOW, service.due ? 20 : 70) })
  expected.fingerprints.add(leaf.fingerprint)
  if (service.due) expected.due.push(addressOf(service, 'tls_locally_signed_cert'))
  if (service.due && service.fragile) {
    expected.unbound.push(addressOf(service, 'aws_lb_listener_certificate'))
    expected.deleted.push(addressOf(service, 'aws_iam_server_certificate'))
  }
  const chain = [...issuerChain(service, host, leaf, ca), ...consumers(service, host, leaf, ca)]
  return chain.map((instance, at) => ({
    ...instance,
    name: nameOf(service),
    key: service.keyed ? service.name : undefined,
    dependsOn: chain.slice(0, at).map(({ type }) => blockOf(service, type)),
  })) as Instance[]
}

/** One in fifty of them is updated. One in five depends on all the certificates of its team. */
function ordinary(team: string, at: number, keyed: boolean, certificates: string[]): Instance {
  const name = `${team}-item-${at}`
  const common = { id: name, name, region: 'us-east-1', tags: tagsOf(team), tags_all: tagsOf(team) }
  const logs = { ...common, arn: `arn:aws:logs:${ACCOUNT}:log-group:${name}`, retention_in_days: 30 }
  const record = { fqdn: `${name}.example.com`, id: name, records: ['192.0.2.10'], ttl: 300, type: 'A', alias: [] }
  const rule = { cidr_blocks: ['10.0.0.0/8'], from_port: 443, id: `sgrule-${at}`, protocol: 'tcp', to_port: 443 }
  const network_configuration = [{ assign_public_ip: false, subnets: ['subnet-0a1b2c3d', 'subnet-4e5f6a7b'] }]
  const kinds = [
    { type: 'aws_cloudwatch_log_group', values: logs },
    { type: 'aws_route53_record', values: record },
    { type: 'aws_security_group_rule', values: rule },
    { type: 'aws_ssm_parameter', values: { ...common, type: 'String', value: sha1(name), version: 1 } },
    { type: 'aws_ecs_service', values: { ...common, network_configuration }, dependsOn: certificates },
  ]
  return {
    ...(kinds[at % kinds.length] as Instance),
    ...(keyed ? { name: 'item', key: name } : { name: `item_${at}` }),
    references: { name: 'local.prefix' },
    change: at % 50 === 0 ? { actions: ['update'], set: { retention_in_days: 90 } } : undefined,
  }
}

function teamModule(number: number, size: number, expected: Expected): Module {
  const [team, keyed, fragile] = [`team_${number}`, number % 2 === 0, number % 4 < 2]
  const ca = makeCa({ commonName: `${team} CA`, notBefore: daysFrom(NOW, -365) })
  expected.fingerprints.add(ca.fingerprint)
  const values = { ...issued(ca), early_renewal_hours: 0, is_ca_certificate: true, private_key_pem: ca.keyPem }
  const instances: Instance[] = [{ type: 'tls_self_signed_cert', name: 'ca', values }]
  for (let at = 0; at < SERVICES_PER_TEAM; at++) {
    const service = { team, name: `service_${at}`, keyed, due: at % 12 === 0, fragile }
    instances.push(...serviceInstances(service, ca, expected))
  }
  const certificates = certificateBlocks([{ name: team, instances }])
  while (instances.length < size) instances.push(ordinary(team, instances.length, keyed, certificates))
  return { name: team, instances }
}

function certificateBlocks(modules: Module[]) {
  const blocks = modules.flatMap(({ name: team, instances }) =>
    instances.filter(({ values }) => values.cert_pem).map(({ type, name }) => `module.${team}.${type}.${name}`),
  )
  return [...new Set(blocks)]
}

/** Writes a plan with one certificate for every twenty resources. */
export function writeLargePlan(file: string, resources: number): Expected {
  const expected: Expected = { fingerprints: new Set(), due: [], unbound: [], deleted: [] }
  const teams = Array.from({ length: resources / RESOURCES_PER_TEAM }, (_, number) =>
    teamModule(number, RESOURCES_PER_TEAM - (number === 0 ? DASHBOARDS : 0), expected),
  )
  const dependsOn = certificateBlocks(teams)
  const dashboards = Array.from({ length: DASHBOARDS }, (_, at) => ({
    type: 'aws_cloudwatch_dashboard',
    name: `expiry_${at}`,
    values: { dashboard_body: '{"widgets":[]}', dashboard_name: `expiry-${at}`, id: `expiry-${at}` },
    references: { dashboard_body: 'local.widgets' },
    dependsOn,
  }))
  writeFileSync(file, JSON.stringify(planDocument([...teams, { name: 'monitoring', instances: dashboards }], NOW)))
  return expected
}
