import { code } from '../base/text.js'
import { HOUR } from '../base/time.js'
import type { Provider, Settings } from './types.js'

const hasFlag = (settings: Settings): boolean => settings.since('0.21.0') ?? settings.has('renew_required')
const retires = (settings: Settings): boolean =>
  settings.since('0.18.0') !== false && String(settings.provider('skip_retirement')) !== 'true'
// The variable is only the argument's default.
const canSkipByEnvironment = (settings: Settings): boolean =>
  retires(settings) && settings.providerOmits('skip_retirement')

const WITHOUT_RETIRING = {
  env: { VENAFI_SKIP_RETIREMENT: 'true' },
  note: 'The old certificate was not retired at Venafi, as certgate set `VENAFI_SKIP_RETIREMENT=true`.',
}

export const venafi: Provider = {
  name: 'venafi',
  resources: [
    {
      types: ['venafi_certificate'],
      role: 'issuer',
      certificate: ['certificate'],
      chain: ['chain'],
      key: ['private_key_pem'],
      bundle: ['pkcs12'],
      password: ['key_password'],
      names: ['common_name', 'san_dns', 'san_ip'],
      validity: { path: 'valid_days', unitDays: 1 },
      renewal: {
        window: (settings) => (settings.number('expiration_window') ?? 168) * HOUR,
        windowSetting: 'expiration_window',
        windowValue: (window) => Math.round(window / HOUR),
        flagged: (values) => values.renew_required === true,
        onlyFlagged: (settings) =>
          hasFlag(settings) && settings.text('csr_origin') === 'service' && !settings.text('certificate'),
        paths: ['renew_required'],
        steering: ['expiration_window'],
        vanishesWhenDue: (settings) => !hasFlag(settings),
        hold: (settings) => (hasFlag(settings) ? { ignoreChanges: ['renew_required'] } : { withoutRefresh: true }),
        revoking: (_settings, serial) =>
          `Revoke the version with serial ${code(serial)} on the Venafi platform, and do not disable its object, which has the new one too. Retiring does not revoke.`,
        replaceable: true,
        // Retiring the old one last would disable the platform's object, which by then holds the new certificate.
        createFirst: (settings) => !retires(settings) || canSkipByEnvironment(settings),
        withoutRetiring: (settings) => (canSkipByEnvironment(settings) ? WITHOUT_RETIRING : undefined),
        afterFailure:
          "The certificate's object on the Venafi platform may be left in error, which fails every refresh. It may need to be reset there before the next attempt.",
      },
    },
  ],
}
