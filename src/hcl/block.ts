import { groupBy, unique } from '../base/collections.js'
import type { Expression } from './types.js'

/** The expression of an argument. */
export interface Value extends Expression {
  /** Where it is one string, number or boolean. */
  constant?: string
  /** Where it is a list in brackets. */
  items?: Value[]
}

export interface Block {
  type: string
  labels: string[]
  line: number
  /** The text between its braces, without comments. */
  body: string
  arguments: ReadonlyMap<string, Value>
  blocks: Block[]
  /** It has a syntax error, and so has only been skimmed. */
  broken?: boolean
}

export function constantValue(text: string, constant?: string): Value {
  return { text, references: [], functions: [], literals: constant ? [constant] : [], constant }
}

/** One expression that is made of all of these. */
export function combined(text: string, parts: readonly Expression[]): Expression {
  return {
    text,
    references: unique(parts.flatMap(({ references }) => references)),
    functions: unique(parts.flatMap(({ functions }) => functions)),
    literals: parts.flatMap(({ literals }) => literals),
  }
}

/** Several blocks of one type as one expression, in which a field stands for that field of each. */
export function merged(parts: readonly Expression[]): Expression {
  const [first] = parts
  if (first && parts.length === 1) return first
  const whole = combined(parts.map(({ text }) => text).join('\n'), parts)
  if (!parts.every(({ fields }) => fields)) return whole
  return { ...whole, fields: mergedByKey(parts.flatMap(({ fields }) => [...(fields ?? [])])) }
}

export function mergedByKey(entries: readonly (readonly [string, Expression])[]): Map<string, Expression> {
  const groups = groupBy(entries, ([key]) => key)
  return new Map(Array.from(groups, ([key, group]) => [key, merged(group.map(([, part]) => part))]))
}

export function blocksOf({ blocks }: Pick<Block, 'blocks'>, ...types: string[]): Block[] {
  return blocks.filter(({ type }) => types.includes(type))
}

/** What a meta-argument such as `when` or `iterator` names, with or without the quotes of Terraform 0.11. */
export function keywordOf(value: Value): string {
  return value.constant ?? value.text
}
