import { DAY, SECOND } from '../base/time.js'
import type { Provider, Settings } from './types.js'

function daysWindow(settings: Settings, lifetime: number): number {
  if (settings.flag('min_days_dynamic')) return lifetime / (lifetime <= 10 * DAY ? 2 : 3) + DAY
  const days = settings.omits('min_days_remaining') ? 30 : (settings.number('min_days_remaining') ?? 30)
  // The provider counts whole days left, so 30 fires once under 31 remain.
  return days < 0 ? 0 : (days + 1) * DAY
}

/** The time that the CA suggests, where the provider is set to follow it. */
function suggestedTime(settings: Settings): number {
  return settings.flag('use_renewal_info') ? Date.parse(settings.text('renewal_info_window_selected') ?? '') : NaN
}

function window(settings: Settings, lifetime: number): number {
  const suggested = Date.parse(settings.text('certificate_not_after') ?? '') - suggestedTime(settings)
  return Math.max(daysWindow(settings, lifetime), suggested || 0)
}

export const acme: Provider = {
  name: 'acme',
  resources: [
    {
      types: ['acme_certificate'],
      role: 'issuer',
      certificate: ['certificate_pem'],
      chain: ['issuer_pem'],
      alwaysIntermediate: true,
      key: ['private_key_pem'],
      bundle: ['certificate_p12'],
      request: ['certificate_request_pem'],
      names: ['common_name', 'subject_alternative_names'],
      expiry: ['certificate_not_after'],
      start: ['certificate_not_before'],
      renewal: {
        window,
        windowSetting: 'min_days_remaining',
        windowFault: (settings, renewAt) =>
          suggestedTime(settings) > renewAt
            ? {
                why: 'It opens before the time that the CA suggests, and the apply then sleeps until that time.',
                fix: 'With `use_renewal_info`, lower `min_days_remaining` so that the CA decides first.',
              }
            : undefined,
        flagged: (values, now) =>
          values.use_renewal_info === true &&
          Date.parse(String(values.renewal_info_window_selected)) <=
            now + Number(values.renewal_info_max_sleep ?? 0) * SECOND,
        automatic: (settings) => daysWindow(settings, DAY) > 0 || settings.flag('use_renewal_info') === true,
        needsBytes: true,
        enable: 'min_days_remaining = 30',
        paths: ['certificate_pem'],
        steering: ['min_days_remaining', 'min_days_dynamic', 'use_renewal_info'],
        hold: (settings) => ({
          attributes: {
            min_days_remaining: -1,
            ...(settings.has('use_renewal_info') && { use_renewal_info: false }),
            ...(settings.has('min_days_dynamic') && { min_days_dynamic: null }),
          },
        }),
        rehearsal: (settings) => ({
          min_days_remaining: 10_000,
          ...(settings.has('min_days_dynamic') && { min_days_dynamic: null }),
        }),
        createFirst: () => true,
      },
      revocation: {
        // The state's value decides, and versions before 2.7.0 always revoke.
        applies: (settings) => settings.flag('revoke_certificate_on_destroy') !== false,
        advice: 'Set `revoke_certificate_on_destroy = false` and apply that alone first.',
      },
    },
  ],
  accounts: [
    { type: 'acme_registration', consequence: 'the CA deactivates the account, and its key cannot register again' },
  ],
}
