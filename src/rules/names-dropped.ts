import { codeList } from '../base/text.js'
import { declaredNames, namesOf, plannedNames } from '../inventory/names.js'
import { getsNewCertificate, isIssuing, upstream } from '../inventory/transition.js'
import type { Holder } from '../inventory/types.js'
import { covers } from '../x509/certificate.js'
import type { Context, Draft } from './rule.js'
import { named } from './wording.js'

export function* namesDropped(context: Context): Iterable<Draft> {
  for (const holder of context.holders) {
    if (!holder.resource.before || !getsNewCertificate(holder)) continue
    const [before, after] = namesBeforeAndAfter(holder, context)
    const dropped = after?.length ? before.filter((name) => !covers(after, name)) : []
    if (dropped.length === 0) continue
    yield {
      about: holder,
      message: `The new certificate of ${named(holder)} no longer covers ${codeList(dropped)}. Clients of that name will refuse it.`,
      fix: 'Put the name back, or make sure that it is out of use or served by another certificate.',
    }
  }
}

function namesBeforeAndAfter(holder: Holder, context: Context): [string[], string[] | undefined] {
  const { spec, resource, now, next, sources } = holder
  if (spec.role === 'issuer') return [declaredNames(spec, resource.before), plannedNames(holder, context)]
  if (now.leaves.length > 0 && next.leaves.length > 0) {
    return [now.leaves.flatMap(({ names }) => names), next.leaves.flatMap(({ names }) => names)]
  }
  // A binding that moves from one certificate to another. If it stays with its source, that source is judged.
  const left = sources.filter(({ holds }) => holds).map(({ source }) => source)
  const joined = sources.filter(({ holds }) => !holds).map(({ source }) => source)
  const keepsOne = now.pointers.some(({ id }) => next.pointers.some((kept) => kept.id === id))
  if (
    keepsOne ||
    now.pointers.length !== 1 ||
    joined.some(({ resource: { address } }) => left.some((one) => one.resource.address === address))
  )
    return [[], []]
  const planned = joined.map((source) => {
    const issuer = [source, ...upstream(source)].find(isIssuing)
    return issuer ? plannedNames(issuer, context) : namesOf(source)
  })
  return [
    left.flatMap(namesOf),
    planned.every((names) => names?.length) ? planned.flatMap((names) => names ?? []) : undefined,
  ]
}
