import { expect, test } from '@jest/globals'
import fc from 'fast-check'
import { listArgument, literals, parseBlocks, parseJsonBlocks } from '../../src/hcl/blocks.js'

const TRICKY = [
  'a = "}"',
  'a = "\\"{"',
  'a = "$${"',
  'a = "${join("}", ["{"])} # not a comment"',
  'a = "%{if true}}%{endif}"',
  'a = "https://example.com/*"',
  'a = <<-EOT\n  } "\n  resource "no" "no" {\n  EOT',
  '# }',
  '// {',
  '/* {\n" */',
  'nested { a = { b = 1 } }',
]

test('blocks and their lines are found past strings, heredocs and comments, with either line ending', () => {
  const bodies = fc.array(fc.array(fc.constantFrom(...TRICKY), { maxLength: 5 }), { maxLength: 5 })
  const property = fc.property(bodies, fc.constantFrom('\n', '\r\n'), (all, ending) => {
    let source = ''
    const expected = all.map((lines, at) => {
      const line = source.split('\n').length
      source += `resource "tls_x" "n${at}" {\n${lines.join('\n')}\n}\n`
      return { type: 'resource', labels: ['tls_x', `n${at}`], line }
    })
    expect(parseBlocks(source.replaceAll('\n', ending))).toMatchObject(expected)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test('broken text never throws', () => {
  const text = fc.string({ unit: fc.constantFrom(...'"{}$%\\#/*=a \n', '<<E\n', '\nE\n', '${'), maxLength: 40 })
  const property = fc.property(text, (source) => {
    expect(() => [parseBlocks(source), parseJsonBlocks(source), [...literals(source)]]).not.toThrow()
  })
  fc.assert(property, { seed: 1, numRuns: 1000 })
})

test('a list is read as it is written, in HCL and in JSON', () => {
  const [hcl] = parseBlocks('resource a b {\n lifecycle {\n ignore_changes = [tags["a,]"], # c\n d[0].e,\n]\n}\n}')
  expect(listArgument(hcl.body, 'ignore_changes')).toEqual(['tags["a,]"]', 'd[0].e'])
  const [json] = parseJsonBlocks('{"resource":{"a":{"b":{"lifecycle":{"ignore_changes":["tags[\\"a\\"]"]}}}}}')
  expect(listArgument(json.body, 'ignore_changes')).toEqual(['tags["a"]'])
  expect(listArgument('ignore_changes = all', 'ignore_changes')).toEqual(['all'])
})

test('literals come with the name that they stand under, also from inside an interpolation', () => {
  const found = [...literals('a = "one${f("two")}three"\nb = { "c" = "fo\\"ur" }\nd = <<E\r\nfive\r\nE\n')]
  expect(found.map(({ name, text }) => `${name}:${text}`)).toEqual(['a:one', 'a:two', 'a:three', 'c:fo"ur', 'd:five'])
})
