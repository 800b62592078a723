import { HOUR } from '../base/time.js'
import type { Provider, ResourceType, Settings } from './types.js'

const NAMES = { names: ['subject.common_name', 'dns_names', 'ip_addresses'], commonName: ['subject.common_name'] }

const vanishesWhenDue = (settings: Settings): boolean => settings.since('2.1.0') === false

const certificate = {
  role: 'issuer',
  stateOnly: true,
  certificate: ['cert_pem'],
  expiry: ['validity_end_time'],
  start: ['validity_start_time'],
  renewal: {
    window: (settings) => (settings.number('early_renewal_hours') ?? 0) * HOUR,
    windowSetting: 'early_renewal_hours',
    lifetime: (settings) => (settings.number('validity_period_hours') ?? 0) * HOUR || undefined,
    flagged: (values) => values.ready_for_renewal === true,
    renewsAtEnd: () => true,
    planErrorHint: 'On a due tls certificate, look for `ignore_changes = all`.',
    enable: 'early_renewal_hours = 720',
    paths: ['ready_for_renewal'],
    steering: ['early_renewal_hours'],
    vanishesWhenDue,
    // A refresh that drops it goes by the window in the state, which no override reaches.
    hold: (settings) =>
      vanishesWhenDue(settings) ? { withoutRefresh: true } : { attributes: { early_renewal_hours: 0 } },
    replaceable: true,
    createFirst: () => true,
  },
  needlessReplacements: [{ paths: ['max_path_length'], from: '4.2.0', fixedIn: '4.2.1' }],
} satisfies Partial<ResourceType>

export const tls: Provider = {
  name: 'tls',
  resources: [
    { ...certificate, types: ['tls_self_signed_cert'], key: ['private_key_pem'], ...NAMES },
    {
      ...certificate,
      types: ['tls_locally_signed_cert'],
      chain: ['ca_cert_pem'],
      request: ['cert_request_pem'],
      commonName: [],
    },
  ],
  requests: [{ type: 'tls_cert_request', key: ['private_key_pem'], ...NAMES }],
}
