import { append } from '../base/collections.js'
import { acme } from './acme.js'
import { aws } from './aws.js'
import { azurerm } from './azurerm.js'
import { cloudflare } from './cloudflare.js'
import { google } from './google.js'
import { kubernetes } from './kubernetes.js'
import { local } from './local.js'
import { tls } from './tls.js'
import type { Provider, ResourceType } from './types.js'
import { vault } from './vault.js'
import { venafi } from './venafi.js'

export const PROVIDERS: readonly Provider[] = [
  acme,
  aws,
  azurerm,
  cloudflare,
  google,
  kubernetes,
  local,
  tls,
  vault,
  venafi,
]

export interface Listing {
  provider: Provider
  spec: ResourceType
}

const listings = new Map<string, Listing[]>()
for (const provider of PROVIDERS) {
  for (const spec of provider.resources) for (const type of spec.types) append(listings, type, { provider, spec })
}

/** Every kind of a resource type, in the order in which to try them. */
export function listingsOf(type: string): readonly Listing[] {
  return listings.get(type) ?? []
}

export const PASS_THROUGH = new Set(PROVIDERS.flatMap((provider) => provider.passThrough ?? []))
export const REQUESTS = new Map(PROVIDERS.flatMap((provider) => provider.requests ?? []).map((one) => [one.type, one]))
export const ACCOUNTS = new Map(PROVIDERS.flatMap((provider) => provider.accounts ?? []).map((one) => [one.type, one]))

/** A file on the machine that runs Terraform, which a fresh runner lacks. */
export function isOnRunner(type: string): boolean {
  return listingsOf(type).some(({ spec }) => spec.onRunner)
}

/** Whether an attribute of any type, listed or not, is itself a private key or a signing request. */
export function isKeyOrRequest(attribute: string): boolean {
  return /private_key|request_pem/.test(attribute)
}

/** A CA of a type that is not listed, such as `aws_acmpca_certificate_authority`. */
export function isAuthorityType(type: string): boolean {
  return type.endsWith('_certificate_authority')
}

/** Utility types that are not listed, and exist only in the state. */
export function isUtility(type: string): boolean {
  return /^(?:terraform_data|null_resource|(?:random|time|tls|pkcs12)_.*)$/.test(type)
}
