import { expect, test } from '@jest/globals'
import { parseCommands, parseOutputs } from './runner-protocol.js'

test('outputs are read in both forms', () => {
  expect(parseOutputs('a=1<<2\nb<<END\nx=1\n\ny\nEND\nc<<END\n\nEND\n')).toEqual({ a: '1<<2', b: 'x=1\n\ny', c: '' })
  expect(() => parseOutputs('a<<END\nunfinished\n')).toThrow('would refuse')
})

test('workflow commands count wherever the runner would obey them', () => {
  const log = [
    '  ::warning file=a%2Cb.tf,line=3::One%0Atwo',
    'text ::error::not at the start',
    '::stop-commands::pause',
    '::error::paused',
    '::pause::',
    'text ##[error]the old form',
  ]
  expect(parseCommands(log.join('\n'))).toEqual([
    { name: 'warning', properties: { file: 'a,b.tf', line: '3' }, message: 'One\ntwo' },
    { name: 'error', properties: {}, message: 'the old form' },
  ])
})
