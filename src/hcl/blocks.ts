import { isRecord } from '../base/collections.js'

/** A top-level block. Plan JSON has no `lifecycle` and no line numbers, so these come from the files. */
export interface HclBlock {
  type: string
  labels: string[]
  line: number
  /** Without comments. */
  body: string
}

const SPECIAL = /#|\/\/|\/\*|"|<<-?([\w-]+)\r?\n|[{}]/g

interface Token {
  kind: 'comment' | 'string' | '{' | '}'
  start: number
  end: number
}

function* tokens(text: string, from = 0): Generator<Token> {
  const pattern = new RegExp(SPECIAL)
  pattern.lastIndex = from
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const [found, heredoc] = match
    const past = (end: number, length: number): number => (end < 0 ? text.length : end + length)
    const start = match.index
    let token: Token
    if (found === '{' || found === '}') token = { kind: found, start, end: start + 1 }
    else if (found === '"') token = { kind: 'string', start, end: endOfString(text, start) }
    else if (found === '/*') token = { kind: 'comment', start, end: past(text.indexOf('*/', start + 2), 2) }
    else if (heredoc) {
      const closing = new RegExp(`^[ \\t]*${heredoc}[ \\t]*$`, 'gm')
      closing.lastIndex = pattern.lastIndex
      token = { kind: 'string', start, end: closing.test(text) ? closing.lastIndex : text.length }
    } else token = { kind: 'comment', start, end: past(text.indexOf('\n', start), 0) }
    pattern.lastIndex = token.end
    yield token
  }
}

function endOfString(text: string, opening: number): number {
  for (let at = opening + 1; at < text.length; at++) {
    const character = text[at]
    if (character === '"' || character === '\n') return at + 1
    if (character === '\\') at++
    else if (character === '$' || character === '%') {
      if (text[at + 1] === character && text[at + 2] === '{') at += 2
      else if (text[at + 1] === '{') at = endOfBraces(text, at + 1) - 1
    }
  }
  return text.length
}

function endOfBraces(text: string, opening: number): number {
  let depth = 0
  for (const { kind, end } of tokens(text, opening)) {
    if (kind === '{') depth++
    if (kind === '}' && --depth === 0) return end
  }
  return text.length
}

function withoutComments(text: string): string {
  let result = ''
  let at = 0
  for (const { kind, start, end } of tokens(text)) {
    if (kind !== 'comment') continue
    result += text.slice(at, start) + text.slice(start, end).replace(/[^\n]/g, '')
    at = end
  }
  return result + text.slice(at)
}

export function parseBlocks(source: string): HclBlock[] {
  const text = withoutComments(source)
  const blocks: HclBlock[] = []
  let [depth, opening, line, counted] = [0, 0, 1, 0]
  for (const { kind, start } of tokens(text)) {
    if (kind === '{' && depth++ === 0) opening = start
    if (kind !== '}' || depth === 0 || --depth !== 0) continue
    for (; counted < opening; counted++) if (text[counted] === '\n') line++
    const header = text.slice(text.lastIndexOf('\n', opening) + 1, opening)
    const [type = '', ...labels] = header.match(/[\p{L}\p{N}_-]+/gu) ?? []
    blocks.push({ type, labels, line, body: text.slice(opening + 1, start) })
  }
  return blocks
}

/** The blocks of a `.tf.json` file. One that does not parse has none: Terraform will say what is wrong with it. */
export function parseJsonBlocks(source: string): HclBlock[] {
  const walk = (type: string, labels: string[], node: unknown, depth: number): HclBlock[] => {
    if (Array.isArray(node)) return node.flatMap((item) => walk(type, labels, item, depth))
    if (!isRecord(node)) return []
    if (depth === 0) return [{ type, labels, line: 1, body: JSON.stringify(node, undefined, 1) }]
    return Object.entries(node).flatMap(([label, inner]) => walk(type, [...labels, label], inner, depth - 1))
  }
  const labelCount = (type: string): number =>
    ['resource', 'data'].includes(type) ? 2 : ['terraform', 'locals'].includes(type) ? 0 : 1
  try {
    return Object.entries(JSON.parse(source) as object).flatMap(([type, node]) =>
      walk(type, [], node, labelCount(type)),
    )
  } catch {
    return []
  }
}

export function stringArgument(body: string, name: string): string | undefined {
  return new RegExp(`(?:^|[\\s{])"?${name}"?\\s*[=:]\\s*"([^"]*)"`).exec(body)?.[1]
}

/** The items of `name = [...]` as they are written, `['all']` for the keyword, or undefined. */
export function listArgument(body: string, name: string): string[] | undefined {
  const match = new RegExp(`(?:^|[\\s{])"?${name}"?\\s*[=:]\\s*(\\[|"?all\\b)`).exec(body)
  if (!match) return undefined
  if (match[1] !== '[') return ['all']
  const items = ['']
  let depth = 0
  for (const [part] of body.slice(match.index + match[0].length).matchAll(/"(?:[^"\\]|\\.)*"|[^]/g)) {
    if (part === '[') depth++
    if (part === ']' && depth-- === 0) break
    if (part === ',' && depth === 0) items.push('')
    else items.push(`${items.pop() ?? ''}${part}`)
  }
  return items
    .map((item) => item.trim().replace(/^"(.*)"$/, (_, inner: string) => inner.replaceAll('\\"', '"')))
    .filter(Boolean)
}

export interface Literal {
  text: string
  /** Of the argument that it stands in or after; `type` for the label of a block. */
  name: string
}

/** The literal parts of every string, and of the strings inside its interpolations. */
export function* literals(source: string, name = ''): Generator<Literal> {
  let at = 0
  for (const { kind, start, end } of tokens(source)) {
    const before = source.slice(at, start)
    const isLabel = /^\s*[\w-]+ +$/.test(before.slice(before.lastIndexOf('\n') + 1))
    name = [...before.matchAll(/(?<![\w-])([\w-]+)"?\s*[=:](?!=)/g)].at(-1)?.[1] ?? (isLabel ? 'type' : name)
    at = end
    if (kind !== 'string') continue
    const raw = source.slice(start, end)
    const inner = raw.startsWith('"') ? raw.slice(1, -1) : raw.replace(/^.*\r?\n|\r?\n.*$/g, '')
    const isKey = /^\s*[=:](?!=)/.test(source.slice(end, end + 4)) && /^[\w.-]+$/.test(inner) && !before.includes('?')
    if (isKey) name = inner
    else yield* templateParts(inner, name)
  }
}

function* templateParts(template: string, name: string): Generator<Literal> {
  const part = (text: string): Literal => ({ text: text.replace(/\\(["\\])|\$(\$\{)/g, '$1$2'), name })
  const opening = /(?<!\$)\$\{/g
  let at = 0
  for (let match = opening.exec(template); match; match = opening.exec(template)) {
    yield part(template.slice(at, match.index))
    at = opening.lastIndex = endOfBraces(template, match.index + 1)
    yield* literals(template.slice(match.index + 2, at - 1), name)
  }
  yield part(template.slice(at))
}
