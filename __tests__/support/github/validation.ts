import { readFileSync } from 'node:fs'
import { Ajv, type SchemaObject } from 'ajv'
import addFormats from 'ajv-formats'
import { Refusal, invalid } from './http.js'

const LIMITS = { title: 256, body: 65_536 }

const { schemas } = JSON.parse(readFileSync(new URL('request-schemas.json', import.meta.url), 'utf8'), tighten)
const ajv = new Ajv({ strict: false, validateSchema: false, formats: { 'repo.nwo': true } })
addFormats(ajv)

/** GitHub ignores a misspelt field, which a test should catch. And ajv takes `nullable` only beside `type`. */
function tighten(_key: string, schema: SchemaObject) {
  if (schema?.type === 'object') return { ...schema, additionalProperties: false }
  if (schema?.nullable !== true) return schema
  return { anyOf: [{ type: 'null' }, { ...schema, nullable: undefined }] }
}

export function validateBody(operation: string, body: Record<string, unknown>) {
  const validate = ajv.compile(schemas[operation])
  if (!validate(body)) {
    const faults = (validate.errors ?? []).map(({ instancePath, message, params }) =>
      [`body${instancePath}`, message, params.additionalProperty ?? []].flat().join(' '),
    )
    throw new Refusal(422, `Invalid request.\n\n${faults.join('\n')}`)
  }
  for (const [field, limit] of Object.entries(LIMITS)) {
    const text = body[field]
    if (typeof text === 'string' && [...text].length > limit) {
      throw invalid('Issue', { field, message: `${field} is too long (maximum is ${limit} characters)` })
    }
  }
}
