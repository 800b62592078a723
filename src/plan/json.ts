import { badInput, type CertgateError } from '../base/errors.js'
import { LIMITS } from '../base/limits.js'

import { needMemory } from '../base/memory.js'

const SHOW = 'Give the whole output of `terraform show -json PLANFILE`.'
const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [34, 92, 91, 93, 123, 125]
const [COMMA, COLON] = [44, 58]

/** Bytes of heap for each, measured on the dearest shapes. An object near the top is a resource, and is indexed. */
const COST = { character: 2, object: 200, resource: 500, list: 40, key: 48, item: 16 }
const RESOURCE_DEPTH = 5

/** Parses one JSON document. The parser's own message quotes its input, so it is never passed on. */
export function parseJson(text: string): unknown {
  const outline = outlineOf(text)
  needMemory(outline.cost, 'This plan or state')
  try {
    return JSON.parse(text)
  } catch {
    throw explain(text.trim(), outline)
  }
}

interface Outline {
  documents: number
  open: boolean
  /** The most memory that parsing it should take. */
  cost: number
}

/** Refuses deep nesting before the parser spends memory on it. */
function outlineOf(text: string): Outline {
  let depth = 0
  let documents = 0
  let cost = text.length * COST.character
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at)
    if (code === QUOTE) {
      at = closingQuote(text, at)
    } else if (code === COLON || code === COMMA) {
      cost += code === COLON ? COST.key : COST.item
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      cost += code === OPEN_LIST ? COST.list : depth < RESOURCE_DEPTH ? COST.resource : COST.object
      if (++depth <= LIMITS.nesting) continue
      if (!/^\s*[{[]/.test(text)) break
      throw badInput(`The JSON is nested more than ${LIMITS.nesting} levels deep, which is certgate's limit.`, SHOW)
    } else if ((code === CLOSE_LIST || code === CLOSE_OBJECT) && --depth === 0) {
      documents++
    }
  }
  return { documents, open: depth > 0, cost }
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at > 0; at = text.indexOf('"', at + 1)) {
    let escapes = 0
    while (text.charCodeAt(at - 1 - escapes) === BACKSLASH) escapes++
    if (escapes % 2 === 0) return at
  }
  return text.length
}

function explain(text: string, { documents, open }: Outline): CertgateError {
  if (text === '') return badInput('The JSON is empty.', `${SHOW} Check that the command that wrote it succeeded.`)
  if (text.startsWith('PK\x03\x04')) return badInput('This is a binary plan file, not JSON.', SHOW)
  if (/^(?:\[command\]|::(?:debug|set-output)\b)/m.test(text)) {
    return badInput(
      'The JSON is mixed with output of the setup-terraform or setup-opentofu wrapper.',
      'Set `terraform_wrapper: false` (or `tofu_wrapper: false`) in the setup step.',
    )
  }
  if (/^\{\s*"@level"/.test(text)) return badInput('This is the log of `plan -json`, not a plan.', SHOW)
  if (!text.startsWith('{')) return badInput('This is not JSON: it does not start with "{".', SHOW)
  if (documents > 1) {
    return badInput(
      `The file holds ${documents} JSON documents, as \`terragrunt run --all\` writes.`,
      'Write one file for each root, and run certgate on each.',
    )
  }
  return badInput(open ? 'The JSON is cut short.' : 'The JSON is malformed.', SHOW)
}
