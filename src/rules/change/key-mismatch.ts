import { codeList } from '../../base/text.js'
import { referencesThrough } from '../../inventory/references.js'
import { REQUESTS, isKeyOrRequest } from '../../providers/registry.js'
import { matchesKey } from '../../x509/certificate.js'
import { leavesOf } from '../../x509/chain.js'
import type { Context, Draft, Rule } from '../rule.js'
import { issuerOutputs, uploads, type IssuerOutput, type Upload } from '../shared/uploads.js'
import { named, theCertificate } from '../shared/wording.js'

export const keyMismatch: Rule = {
  id: 'key-mismatch',
  severity: 'block',
  summary: 'The upload fails, or every handshake does.',
  example: 'An ACME certificate is uploaded with the key of the account.',
  fix: 'Give it the key that the certificate was issued for.',
  check,
}

function* check(context: Context): Iterable<Draft> {
  for (const upload of uploads(context)) {
    const { cert } = upload
    const expected = differsByReference(upload, context)
    if (!expected && !differsByBytes(upload)) continue
    yield {
      about: cert,
      message: `${named(cert)} is given ${theCertificate(cert, context.now)} with a private key that is not its own. The upload fails, or every handshake does.`,
      fix: `Give it the key that the certificate was issued for${expected ? `, from ${codeList(expected)}` : ''}.`,
    }
  }
}

function differsByBytes({ inputs, key }: Upload): boolean {
  return inputs.some(({ certificates, keys }) => {
    const opened = [...keys, ...key.keys].flatMap((one) => one.open() ?? [])
    const leaves = leavesOf(certificates)
    return opened.length > 0 && leaves.length > 0 && !leaves.some((leaf) => opened.some((one) => matchesKey(leaf, one)))
  })
}

/** The blocks that the key should come from, if the configuration plainly takes it from another. */
function differsByReference({ cert, unknownAt }: Upload, context: Context): string[] | undefined {
  const { resource, spec } = cert
  if (spec.needsKey !== 'beside' || !unknownAt([...(spec.input ?? []), ...(spec.key ?? [])])) return undefined
  const certificates = issuerOutputs(cert, spec.input ?? [], context)?.filter((one) =>
    one.spec.certificate?.includes(one.attribute),
  )
  const given = originsOf(resource.block, spec.key ?? [], context)
  const origins = certificates?.map((output) => keyOrigins(output, context))
  if (!given || !origins?.length || origins.some((found) => !found)) return undefined
  const expected = origins.flatMap((found) => found ?? [])
  // An issuer that was given a key repeats it, so its own block is as good as the key's.
  const fitting = [...expected, ...(certificates ?? []).map(({ block }) => block)]
  return given.some((block) => fitting.includes(block)) ? undefined : expected
}

function keyOrigins({ block, spec }: IssuerOutput, context: Context): string[] | undefined {
  const isSet = (paths: readonly string[] = []): boolean =>
    paths.some((path) => context.configuration.isSet(block, path))
  if (isSet(spec.key)) return originsOf(block, spec.key ?? [], context)
  if (!isSet(spec.request)) return spec.key ? [block] : undefined
  const [request, ...more] = originsOf(block, spec.request ?? [], context) ?? []
  const key = REQUESTS.get(context.configuration.blocks.get(request ?? '')?.type ?? '')?.key
  const origins = request && key && more.length === 0 ? originsOf(request, key, context) : undefined
  return origins && request ? [...origins, request] : undefined
}

function originsOf(block: string, paths: readonly string[], { configuration }: Context): string[] | undefined {
  const { targets, opaque, external } = referencesThrough(configuration, block, paths)
  // A secret store or a file in between could hold any key.
  const direct = targets.every(({ attribute }) => isKeyOrRequest(attribute))
  return opaque || external || !direct || targets.length === 0 ? undefined : targets.map((target) => target.block)
}
