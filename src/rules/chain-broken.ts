import { code } from '../base/text.js'
import { upstream } from '../inventory/transition.js'
import type { Certificate } from '../x509/certificate.js'
import { leavesOf, pathAbove } from '../x509/chain.js'
import type { Context, Draft } from './rule.js'
import { issuerOutputs, uploads, type Upload } from './uploads.js'
import { named, theCertificate } from './wording.js'

export function* chainBroken(context: Context): Iterable<Draft> {
  for (const upload of uploads(context)) {
    const { holder } = upload
    const fault = faultOf(upload)
    const missing = fault ? undefined : missingIntermediate(upload, context)
    if (fault) {
      yield {
        about: holder,
        message: `What ${named(holder)} is given for ${theCertificate(holder, context.now)} is broken: ${fault}.`,
        fix: 'Give it the leaf, then the CAs that signed it in order, each PEM block whole and on lines of its own.',
      }
    } else if (missing) {
      yield {
        about: holder,
        severity: 'warn',
        message: `${named(holder)} is given ${theCertificate(holder, context.now)} without its intermediate. Many clients will refuse it.`,
        fix: `Add the chain, from ${code(missing)}.`,
      }
    }
  }
}

function faultOf({ inputs, chain }: Upload): string | undefined {
  for (const { certificates, keys, fault } of inputs) {
    // A PKCS#12 file that does not open is `certificate-unreadable`.
    if (fault) return fault.includes('PKCS#12') ? undefined : fault
    const [leaf] = leavesOf(certificates)
    if (!leaf) return keys.length > 0 ? 'it holds a key and no certificate' : undefined
    const pool = [...certificates, ...chain.certificates].filter((one) => one !== leaf)
    if (pool.length > 0 && !leaf.selfSigned && pathAbove(leaf, pool).length === 0)
      return 'no certificate of the chain signed the leaf'
  }
  return chain.fault
}

/** Where the intermediate that the upload lacks can be had. */
function missingIntermediate({ holder, inputs, chain, unknownAt }: Upload, context: Context): string | undefined {
  const { input = [], chain: chainPaths = [] } = holder.spec
  if (unknownAt(chainPaths) && !unknownAt(input)) return undefined
  const given = [...inputs.flatMap(({ certificates }) => certificates), ...chain.certificates]
  const outputs = unknownAt(input) ? issuerOutputs(holder, [...input, ...chainPaths], context) : undefined
  for (const { resource, spec, certificate, now } of upstream(holder)) {
    const intermediates = certificate ? pathAbove(certificate, now.all).filter(isIntermediate) : []
    const from = `${resource.address}.${spec.chain?.at(-1) ?? ''}`
    if (spec.role !== 'issuer' || !spec.chain) continue
    if (certificate && given.includes(certificate)) {
      if (intermediates.some((one) => !given.includes(one))) return from
    } else if (outputs && chain.certificates.length === 0 && (intermediates.length > 0 || spec.alwaysIntermediate)) {
      const onlyTheLeaf = outputs.every(
        (one) =>
          one.block === resource.block && ![...(spec.chain ?? []), ...(spec.bundle ?? [])].includes(one.attribute),
      )
      if (onlyTheLeaf) return from
    }
  }
  return undefined
}

function isIntermediate(certificate: Certificate): boolean {
  return !certificate.selfSigned
}
