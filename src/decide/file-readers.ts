// A path gives no value that changes, but what reads a certificate's file has the certificate all the same.
import { posix } from 'node:path'
import { lazy } from '../base/collections.js'
import type { Snapshot } from '../inventory/types.js'
import { isReplaced } from '../plan/changes.js'
import type { Inputs } from '../plan/inputs.js'
import type { Resource } from '../plan/types.js'
import { textsAt } from '../plan/values.js'
import { readsFiles } from './by-value.js'
import { isFileOnRunner } from './causes.js'
import { mayReadAnyFile, pathsWrittenBy } from './provisioner-commands.js'
import { existingBelow, sourcesOf } from './sources.js'

/** Whether the new certificate or key flows into some inputs. */
export type Takes = (user: Resource, inputs: Inputs) => boolean

/** As of `local_file`, `aws_s3_object` and their like: the file to copy. */
const SOURCE = /^source(?:_file|_path)?$/

export function provisionersTake(user: Resource, takes: Takes, { graph }: Snapshot): boolean {
  const provisioners = graph.inputsOfMeta(user.block, 'provisioners')
  return (
    takes(user, provisioners) ||
    (refersTo(/^self\.(?:in|out)put\b/, provisioners) && takes(user, graph.inputsOf(user.block, 'input')))
  )
}

function refersTo(pattern: RegExp, { expressions }: Inputs): boolean {
  return expressions.some(({ references }) => references.some((one) => pattern.test(one)))
}

/** Gives a test of whether a resource reads a file that the renewal writes, by a resource or by a provisioner. */
export function readerOf(issuer: Resource, takes: Takes, snapshot: Snapshot): (user: Resource) => boolean {
  const { graph, plan } = snapshot
  const provisionersOf = ({ block }: Resource): Inputs => graph.inputsOfMeta(block, 'provisioners')
  const files = lazy(() =>
    plan.resources.filter(
      (file) => isFileOnRunner(file) && graph.allInputsOf(file.block).some((inputs) => takes(file, inputs)),
    ),
  )
  const written = lazy(() =>
    [
      ...(refersTo(/^self\./, provisionersOf(issuer)) ? [issuer] : []),
      ...existingBelow(issuer, snapshot).filter((one) => isReplaced(one) && provisionersTake(one, takes, snapshot)),
    ].flatMap((writer) => pathsWrittenBy(provisionersOf(writer)).map((path) => ({ writer, path }))),
  )
  return (user) => {
    const provisioners = provisionersOf(user)
    // One with a digest of the file, as from `filemd5`, changes in the next plan.
    const hasDigest = graph.allInputsOf(user.block).some(({ expressions }) => readsFiles(expressions))
    const sources = hasDigest ? [] : graph.argumentsOf(user.block).filter((name) => SOURCE.test(name))
    const all = [provisioners, ...sources.map((name) => graph.inputsOf(user.block, name))]
    const words = all
      .flatMap(({ expressions }) => expressions.flatMap(({ literals }) => literals))
      .flatMap((text) => text.split(/[^\w.-]+/).filter(Boolean))
    const isReferred = (file: Resource): boolean =>
      all
        .flatMap((inputs) => sourcesOf(user, inputs, snapshot))
        .some(({ resource, attribute }) => resource === file && attribute === 'filename')
    const waitsFor = (file: Resource): boolean =>
      sourcesOf(user, graph.waitsFor(user.block), snapshot).some(({ resource }) => resource === file)
    const isNamed = (path: string): boolean => words.includes(posix.basename(path))
    return (
      files().some(
        (file) =>
          isReferred(file) ||
          textsAt(file.before ?? file.recorded, ['filename']).some(isNamed) ||
          (waitsFor(file) && mayReadAnyFile(provisioners)),
      ) ||
      // One that writes to the same file, such as a log, does not read it.
      written().some(
        ({ writer, path }) => isNamed(path) && waitsFor(writer) && !pathsWrittenBy(provisioners).includes(path),
      )
    )
  }
}
