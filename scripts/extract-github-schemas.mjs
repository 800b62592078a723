// Regenerates the request schemas that the stand-in for GitHub checks bodies against. GitHub's OpenAPI description
// takes 400 MB, so it is not a dependency:
//
//   npm install --prefix "$folder" @octokit/openapi
//   node scripts/extract-github-schemas.mjs "$folder/node_modules/@octokit/openapi"
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const TARGET = new URL('../__tests__/support/github/request-schemas.json', import.meta.url)
const OPERATIONS = [
  'git/create-commit',
  'git/create-ref',
  'git/create-tree',
  'git/update-ref',
  'issues/add-assignees',
  'issues/add-labels',
  'issues/create',
  'issues/create-comment',
  'issues/update',
  'issues/update-comment',
  'pulls/create',
  'pulls/request-reviewers',
  'pulls/update',
]
const PROSE = /^(description|title|example|examples|x-.*)$/

const [folder] = process.argv.slice(2)
if (!folder) {
  console.error('Name the folder where @octokit/openapi is installed.')
  process.exit(1)
}
const read = (path) => readFileSync(join(folder, path), 'utf8')
const spec = JSON.parse(read('generated/api.github.com.json'))
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v, k)]))

/** Follows references and drops prose. Under `properties`, "title" and "description" are fields and stay. */
function trim(schema) {
  if (schema.$ref) return trim(spec.components.schemas[schema.$ref.split('/').at(-1)])
  const kept = Object.fromEntries(Object.entries(schema).filter(([keyword]) => !PROSE.test(keyword)))
  return mapValues(kept, (value, keyword) => {
    if (keyword === 'properties') return mapValues(value, trim)
    if (keyword === 'items') return trim(value)
    return ['oneOf', 'anyOf', 'allOf'].includes(keyword) ? value.map(trim) : value
  })
}

const operations = Object.values(spec.paths).flatMap((methods) => Object.values(methods))
const schemas = OPERATIONS.map((id) => {
  const { requestBody } = operations.find((operation) => operation.operationId === id)
  return [id, trim(requestBody.content['application/json'].schema)]
})
const extract = {
  source: `GitHub's REST API description, from @octokit/openapi ${JSON.parse(read('package.json')).version}`,
  licence: read('LICENSE').trim().split(/\r?\n/),
  schemas: Object.fromEntries(schemas),
}
writeFileSync(TARGET, `${JSON.stringify(extract, null, 2)}\n`)
