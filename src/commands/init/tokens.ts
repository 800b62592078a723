import { unique } from '../../base/collections.js'
import { HCP_HOST } from './found-root.js'
import type { Survey } from './survey.js'

export interface Token {
  host: string
  /** The environment variable that Terraform reads it from. Undefined where the host fits in none, as with a port. */
  variable?: string
  secret: string
}

/** Each host has a secret of its own, so that none is sent another's token. */
export function tokensOf({ roots }: Survey): Token[] {
  return unique(roots.flatMap(({ hosts }) => hosts.map((host) => host.toLowerCase()))).map((host) => {
    const variable = `TF_TOKEN_${host.replaceAll('-', '__').replaceAll('.', '_')}`
    return {
      host,
      variable: /^\w+$/.test(variable) ? variable : undefined,
      secret: host === HCP_HOST ? 'HCP_TERRAFORM_TOKEN' : variable.toUpperCase(),
    }
  })
}
