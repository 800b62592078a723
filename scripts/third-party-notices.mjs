import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/
const LICENCE_FILE = /^(licen[cs]e|copying|notice)([.-].*)?$/i
const RULE = '-'.repeat(80)

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const texts = readdirSync(folder)
    .filter((file) => LICENCE_FILE.test(file))
    .sort()
    .map((file) => readFileSync(join(folder, file), 'utf8').replaceAll('\r\n', '\n').trim())
  if (texts.length === 0) {
    if (!license) throw new Error(`${name} is bundled, and states no licence.`)
    texts.push(`The package has no licence file. Its author is ${author?.name ?? author ?? 'not stated'}.`)
  }
  return [`${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n')
}

/** The licence of every package that one of `inputs`, paths relative to `root`, belongs to. */
export function thirdPartyNotices(root, inputs) {
  const folders = new Set(inputs.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []))
  const notices = new Set([...folders].map((folder) => noticeOf(join(root, folder))))
  const heading = 'The bundles in this folder contain the following packages.'
  return `${[heading, ...[...notices].sort()].join(`\n\n${RULE}\n\n`)}\n`
}
