import { code, codeList, shellWord } from '../../base/text.js'
import { findingOf } from '../draft.js'
import type { Finding } from '../finding.js'
import type { Rule } from '../rule.js'
import { commandIn, type Selectable } from '../shared/commands.js'

export const renewalTied: Rule = {
  id: 'renewal-tied',
  severity: 'block',
  summary: 'The renewal cannot be applied without another change, or that cannot be ruled out.',
  example: 'The listener that takes the new certificate also has a new port waiting.',
  fix: 'Run `apply`, then `renew`. Waive it for a change that is in every plan.',
}

export interface Tie {
  address: string
  kind: 'change' | 'doubt' | 'renewal'
  arguments: readonly string[]
  /** Where that is another than the certificate's. */
  root?: Selectable & { name: string }
}

export function tieFinding({ address, kind, arguments: names, root }: Tie, certificates: readonly string[]): Finding {
  const where = names.length > 0 ? ` to ${codeList(names)}` : ''
  const why = {
    change: `also has an unapplied change${where}`,
    doubt: `may also have an unapplied change${where}, and no plan can show that it has none`,
    renewal: 'would be renewed by the same apply',
  }[kind]
  const flags = [...certificates, address].map((one) => `--certificates ${shellWord(one)}`)
  const steps = root
    ? `Run ${commandIn([root], 'apply')}, and then this renewal again.`
    : 'Run `certgate apply`, then `certgate renew`.'
  return findingOf(renewalTied, {
    about: address,
    message: `Cannot renew ${codeList(certificates)} yet: ${code(address)}${root ? ` in the root ${code(root.name)}` : ''} ${why}.`,
    fix:
      kind === 'renewal'
        ? `Renew them together: run ${code(`certgate renew ${flags.join(' ')}`)}.`
        : `${steps} If that change is in every plan, or may go out with the certificate, waive this finding.`,
  })
}
