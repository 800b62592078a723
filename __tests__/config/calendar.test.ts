import { expect, test } from '@jest/globals'
import { parseConfig } from '../../src/config/settings.js'

const parsed = (text: string) => parseConfig('certgate.yml', text)

test.each(['[mon, thu]', '[MON, Thu]', '[Monday, THURSDAY]', `['mon', " thurs "]`])('the days %s', (days) => {
  expect(parsed(`renewal-hours:\n  days: ${days}`)['renewal-hours']).toEqual({ days: ['mon', 'thu'] })
})

test.each([`'09:00'`, '09:00', '9:00', '"9:00"', '09:00:00'])('the time %s', (time) => {
  expect(parsed(`renewal-hours:\n  from: ${time}`)['renewal-hours']).toEqual({ from: '09:00' })
})

test.each(['2027-01-05', `'2027-01-05'`, '"2027-01-05"', '2027/1/5'])('a freeze of one day, %s', (day) => {
  expect(parsed(`freezes:\n  - from: ${day}\n    until: 2027-01-05`).freezes).toEqual([
    { from: '2027-01-05', until: '2027-01-05' },
  ])
})

test.each([
  ['renewal-hours:\n  days: mon\n  timezone: Europe/Berlinn', /line 3.*timezone` must be UTC or a time zone/],
  ['renewal-hours:\n  from: 09:00\n  days: []', /line 3.*must name a day/],
  ['renewal-hours:\n  from: 09:00\n  to: 9:00', /line 3.*must differ/],
  ['renewal-hours:\n  from: 24:00', /line 2.*before 24:00/],
  ['renewal-hours:\n  to: 24:30', /line 2.*24-hour clock/],
  ['freezes:\n  - from: 2027-02-30\n    until: 2027-03-05', /line 2.*must be a date/],
  ['freezes:\n  - from: 2027-12-20 18:00\n    until: 2027-12-31', /line 2.*whole days/],
  ['freezes:\n  - from: Dec 20, 2027\n    until: 2027-12-31', /line 2.*year first/],
  ['freezes:\n  from: 2027-12-20\n  until: 2027-01-05', /line 3.*ends before it starts/],
  [
    'freezes:\n  - { from: 2027-01-01, until: 2027-01-02 }\n  - from: 2027-12-20\n    until: 2027-01-05',
    /line 4.*ends before it starts/,
  ],
])('%j is refused, with its line', (text, message) => {
  expect(() => parsed(text)).toThrow(message)
})
