import { isRecord } from '../base/collections.js'
import { capped, oneLine } from '../base/text.js'
import { Configuration } from './configuration.js'
import type { Plan } from './types.js'
import { allTexts, eachText, valuesAt } from './values.js'

const MASK = '***'

const SECRET_NAME = /passw|passphrase|secret(?!_?(?:id|name|version|arn|backend))|token|private|credential|_key$|^key$/i
const PUBLIC_NAME = /^(?:source|version|description|error_message|name|type|filename|path|backend|region|location)$/
// Hosts, dates, URLs without credentials or a long path, and single words.
const PUBLIC_SHAPE =
  /^(?:(?:\*\.)?(?:[a-z\d-]+\.)+[a-z]{2,}|[\d.]{7,15}|\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?|https?:\/\/[\w.-]+(?::\d+)?\/?|[a-zA-Z][a-z]{0,11})$/
const PEM = /-----BEGIN [\s\S]*?(?:-----END [A-Z\d ]+-----|$)/g
const SHORTEST_SECRET = 4
const SHORTEST_VALUE = 8

/** A value from the configuration, the environment or a plan, with the name that it stands under. */
export type Visit = (text: string, name: string, sensitive?: boolean) => void
export type SecretSource = (visit: Visit) => void

/**
 * Cleans other people's text: diagnostics and condition messages. Any value that certgate has seen is masked unless
 * its name or shape shows it to be public, since plans leave many secrets unmarked.
 */
export function scrub(texts: readonly string[], sources: readonly SecretSource[], length = 600): string[] {
  if (texts.length === 0) return []
  const spaced = (text: string): string => text.replace(/\s+/g, ' ').trim()
  const cleaned = texts.map((text) => spaced(withoutKeyShapes(text.slice(0, 100_000))))
  const whole = [...new Set(cleaned)].join('\n')
  const starts = new Set<string>()
  for (let at = 0; at + SHORTEST_SECRET <= whole.length; at++) starts.add(whole.slice(at, at + SHORTEST_SECRET))
  const found = new Set<string>()
  const visit: Visit = (text, name, sensitive = SECRET_NAME.test(name)) => {
    if (text.length < (sensitive ? SHORTEST_SECRET : SHORTEST_VALUE)) return
    if (!sensitive && (PUBLIC_NAME.test(name) || PUBLIC_SHAPE.test(text))) return
    // Terraform quotes a value with escapes, and a provider may echo a single line of it.
    const forms = /[\n"\\]/.test(text) ? [text, JSON.stringify(text).slice(1, -1), ...longLines(text)] : [text]
    for (const form of forms) {
      if (form.length > whole.length * 2) continue
      const plain = spaced(form)
      if (starts.has(plain.slice(0, SHORTEST_SECRET)) && whole.includes(plain)) found.add(plain)
    }
  }
  for (const source of sources) source(visit)
  const secrets = [...found].sort((a, b) => b.length - a.length)
  return cleaned.map((text) =>
    capped(oneLine(secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text)), length),
  )
}

function longLines(text: string): string[] {
  return text.split('\n').filter((line) => line.trim().length >= SHORTEST_VALUE)
}

/** Masks what is shaped like a key, whether or not certgate has seen it. */
export function withoutKeyShapes(text: string): string {
  return text
    .replace(PEM, MASK)
    .replace(/[A-Za-z\d+/=]{40,}/g, (run) => (isPath(run) ? run : MASK))
    .replace(/\b(?:gh[pousr]_|github_pat_|hv[sbr]\.|AKIA|ASIA|eyJ)[\w.-]{12,}/g, MASK)
    .replace(/(?<=:\/\/)[^\s/@]{1,200}(?=@)/g, MASK)
    .replace(/(https?:\/\/[^\s?"]{1,500}\?)[^\s"]+/g, `$1${MASK}`)
}

function isPath(run: string): boolean {
  return run.split('/').every((part) => part.length < 24 && /^[a-z\d]*$/.test(part))
}

export function sensitiveVariables({ variables }: Plan, configuration: Configuration): string[] {
  return configuration
    .sensitiveVariables()
    .flatMap((name) => allTexts(isRecord(variables) ? valuesAt(variables[name], 'value') : []))
}

/** For names and instance keys, which are mostly public values: masks only keys and the given secrets. */
export function withoutSecrets(text: string, secrets: readonly string[]): string {
  const masked = secrets.reduce(
    (rest, secret) => (secret.length < SHORTEST_VALUE ? rest : rest.replaceAll(secret, MASK)),
    text,
  )
  return masked.includes('-----BEGIN ') ? masked.replace(PEM, MASK) : masked
}

export function secretsOf(plan: Plan): SecretSource {
  return (visit) => {
    for (const text of sensitiveVariables(plan, new Configuration(plan.configuration))) visit(text, '', true)
    for (const [name, variable] of Object.entries(isRecord(plan.variables) ? plan.variables : {})) {
      eachText(valuesAt(variable, 'value'), visit, name)
    }
    visitConstants(plan.configuration, '', visit)
    for (const { before, recorded, change, sensitive } of plan.resources) {
      for (const values of [before, recorded, change?.after]) {
        eachText(values, visit)
        for (const mirror of sensitive) visitMarked(values, mirror, visit)
      }
    }
  }
}

function visitMarked(value: unknown, mirror: unknown, visit: Visit): void {
  if (mirror === true) {
    eachText(value, (text, name) => {
      visit(text, name, true)
    })
  } else if (typeof mirror === 'object' && mirror && typeof value === 'object' && value) {
    for (const [key, inner] of Object.entries(mirror))
      visitMarked((value as Record<string, unknown>)[key], inner, visit)
  }
}

function visitConstants(node: unknown, name: string, visit: Visit): void {
  if (typeof node !== 'object' || !node) return
  for (const [key, inner] of Object.entries(node)) {
    if (key === 'constant_value' || key === 'default') eachText(inner, visit, name)
    else visitConstants(inner, Array.isArray(node) ? name : key, visit)
  }
}
