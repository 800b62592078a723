import { expect, test } from '@jest/globals'
import { Ajv } from 'ajv'
import { parse } from 'yaml'
import { Folder } from '../support/folder.js'
import { PROJECT_ROOT } from '../support/tools.js'
import { EVERY_SETTING, MISTAKES } from './samples.js'

const schema = JSON.parse(new Folder(PROJECT_ROOT).read('schema/certgate.schema.json'))
const validate = new Ajv({ strictTypes: false }).compile(schema)

test('the JSON Schema accepts every setting', () => {
  validate(parse(EVERY_SETTING))
  expect(validate.errors).toBeNull()
})

test.each(MISTAKES.map(([text]) => text))('it refuses %j', (text) => {
  expect(validate(parse(text))).toBe(false)
})

test('it describes every top-level setting', () => {
  expect(Object.keys(schema.properties).filter((name) => !schema.properties[name].description)).toEqual([])
})
