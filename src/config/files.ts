import { closeSync, existsSync, fstatSync, openSync, readFileSync } from 'node:fs'
import { relative, sep } from 'node:path'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { badInput, isSystemError } from '../base/errors.js'
import { LIMITS } from '../base/limits.js'
import { code } from '../base/text.js'

export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8')
}

export function checkSize(name: string, size: number, limit: number): void {
  if (size <= limit) return
  throw badInput(
    `${code(name)} is larger than certgate's limit of ${limit / 1024 / 1024} MiB.`,
    'Check that it is the right file, or split it.',
  )
}

export function readText(path: string, limit: number): string {
  let descriptor: number | undefined
  try {
    descriptor = openSync(path, 'r')
    checkSize(path, fstatSync(descriptor).size, limit)
    return decode(readFileSync(descriptor))
  } catch (thrown) {
    if (!isSystemError(thrown)) throw thrown
    const why = { ENOENT: 'does not exist', EISDIR: 'is a folder' }[thrown.code] ?? `cannot be read (${thrown.code})`
    throw badInput(`${code(path)} ${why}.`, 'Give the path of a file, relative to the current folder.')
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}

export function readIfPresent(path: string, limit: number = LIMITS.planBytes): string | undefined {
  return existsSync(path) ? readText(path, limit) : undefined
}

/** As GitHub writes paths: from the top of the repository, with forward slashes. */
export function repositoryPath(repository: string, path: string): string {
  return relative(repository, path).split(sep).join('/') || '.'
}
