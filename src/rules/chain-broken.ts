import { lazy } from '../base/collections.js'
import { code } from '../base/text.js'
import { getsNewCertificate, serves, upstream } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import type { Certificate } from '../x509/certificate.js'
import { leavesOf, pathAbove } from '../x509/chain.js'
import { missingKey } from './key-missing.js'
import type { Context, Draft } from './rule.js'
import { issuerOutputs, uploads, type Upload } from './uploads.js'
import { named, theCertificate } from './wording.js'

const JOINED_BLOCKS = /-----END [A-Z ]+----------BEGIN /

export function* chainBroken(context: Context): Iterable<Draft> {
  for (const upload of uploads(context)) {
    const { holder } = upload
    const fault = faultOf(upload)
    if (fault) {
      yield {
        about: holder,
        message: `What ${named(holder)} is given for ${theCertificate(holder, context.now)} is broken: ${fault}.`,
        fix: 'Give it the leaf, then the CAs that signed it in order, each PEM block whole and on lines of its own.',
      }
      continue
    }
    // The fix for a missing key is a bundle, which brings the chain too.
    const issuer = holder.spec.findsChain || missingKey(upload, context) ? undefined : shortOf(upload, context)
    if (issuer) yield withoutIntermediate(holder, issuer, context)
  }
  yield* unusedChains(context)
}

function withoutIntermediate(holder: Holder, { resource, spec }: Holder, { now }: Context): Draft {
  return {
    about: holder,
    severity: 'warn',
    message: `${named(holder)} is given ${theCertificate(holder, now)} without its intermediate. Many clients will refuse it.`,
    fix: `Add the chain, from ${code(`${resource.address}.${spec.chain?.at(-1) ?? ''}`)}.`,
  }
}

function faultOf({ holder, inputs, texts, chain }: Upload): string | undefined {
  if (texts.some((text) => JOINED_BLOCKS.test(text))) return 'two PEM blocks are joined with no line break'
  for (const { certificates, keys, fault } of inputs) {
    // A PKCS#12 file that does not open is `certificate-unreadable`.
    if (fault) return fault.includes('PKCS#12') ? undefined : fault
    const [leaf] = leavesOf(certificates)
    if (!leaf) return keys.length > 0 ? 'it holds a key and no certificate' : undefined
    if (holder.spec.needsKey === 'beside' && certificates[0] !== leaf) return 'a CA stands before the leaf'
    const given = [...certificates, ...chain.certificates].filter((one) => one !== leaf)
    if (given.length > 0 && !leaf.selfSigned && !leadsTo(given, leaf, holder)) {
      return 'no certificate of the chain signed the leaf'
    }
  }
  return chain.fault
}

/** The right root with a link left out is a missing intermediate, not a wrong chain. */
function leadsTo(given: readonly Certificate[], leaf: Certificate, holder: Holder): boolean {
  if (pathAbove(leaf, given).length > 0) return true
  const known = upstream(holder).flatMap(({ now }) => now.all)
  return pathAbove(leaf, [...given, ...known]).some((one) => given.includes(one))
}

/** The issuer whose intermediate the upload lacks. */
function shortOf({ holder, inputs, chain, unknownAt }: Upload, context: Context): Holder | undefined {
  const { input = [], chain: chainPaths = [] } = holder.spec
  if (unknownAt(chainPaths) && !unknownAt(input)) return undefined
  const given = [...inputs.flatMap(({ certificates }) => certificates), ...chain.certificates]
  const outputs = unknownAt(input) ? issuerOutputs(holder, [...input, ...chainPaths], context) : undefined
  return upstream(holder).find(({ resource, spec, certificate, now }) => {
    if (spec.role !== 'issuer' || !spec.chain) return false
    const intermediates = certificate ? pathAbove(certificate, now.all).filter((one) => !one.selfSigned) : []
    if (certificate && given.includes(certificate)) return intermediates.some((one) => !given.includes(one))
    if (!outputs || chain.certificates.length > 0) return false
    const onlyTheLeaf = outputs.every((one) => one.block === resource.block && !bringsChain(spec, one.attribute))
    return onlyTheLeaf && (intermediates.length > 0 || spec.alwaysIntermediate)
  })
}

function bringsChain({ chain = [], bundle = [] }: Holder['spec'], attribute: string): boolean {
  return attribute === '' || chain.includes(attribute) || bundle.includes(attribute)
}

/** A file or a variable may have its chain in a second one, so these are short of it only if nothing takes it. */
function* unusedChains(context: Context): Iterable<Draft> {
  const { configuration } = context
  const everyReference = lazy(() => [
    ...[...configuration.blocks.keys()].flatMap((block) => configuration.references(block).targets),
    ...configuration.outputReferences().targets,
  ])
  for (const issuer of context.holders.filter(({ spec }) => spec.alwaysIntermediate)) {
    const short = issuer.consumers
      .map(({ consumer }) => consumer)
      .filter((one) => !one.spec.needsKey && serves(one) && getsNewCertificate(one) && one.next.all.length <= 1)
      .filter((one) => issuerOutputs(one, one.spec.input ?? [], context))
    if (short.length === 0) continue
    const taken = everyReference().some(
      ({ block, attribute }) => block === issuer.resource.block && bringsChain(issuer.spec, attribute),
    )
    if (!taken) yield* short.map((holder) => withoutIntermediate(holder, issuer, context))
  }
}
