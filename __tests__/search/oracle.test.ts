import { describe, expect, test } from '@jest/globals'
import { PROMISES, breachesOf, unfinished } from '../e2e/search/oracle.js'
import { keyToPem, makeKey } from '../support/certificates.js'

const OLD = { serial: '01', due: true }
const NEW = { serial: '02', due: false }
const SHORT = { serial: '03', due: true, tooShort: true }
const KEY = keyToPem(makeKey(), 'sec1')
const REFUSES = { kind: 'issuer refuses', on: 'a' }
const FAILED = { status: 1, reason: 'apply-failed' }
const PARTIAL = { status: 1, reason: 'partial-release' }

/** One certificate and its service, which was given each of `served` a second apart. */
function truth({ issued = OLD, served = [OLD], service = {}, release = {}, ...more } = {}) {
  return {
    certificates: { a: issued },
    services: { a: { of: 'a', certificate: served.at(-1), keyMatches: true, inState: true, ...service } },
    writes: served.map((certificate, at) => ({ at: at * 1000, service: 'a', certificate })),
    release: { place: { of: 'a', delivered: false, ...release } },
    revokedAt: {},
    keys: [KEY],
    leftovers: [],
    ...more,
  }
}

const released = (more = {}) => truth({ ...more, release: { delivered: true, ...more.release } })
const renewed = (more = {}) => truth({ issued: NEW, served: [OLD, NEW], ...more })
const finished = (more = {}) => renewed({ release: { delivered: true }, ...more })
const withSibling = (b) => released({ certificates: { a: OLD, b } })

function step(command, claim, after = truth(), more = {}) {
  return { command, claim: { status: 0, ...claim }, before: truth(), after, calls: [], output: '', ...more }
}
const renew = (outcome, ...rest) => step('renew', { outcome }, ...rest)
const apply = (...rest) => step('apply', ...rest)
const scan = (verdict, ...rest) => step('scan', { verdict }, ...rest)
const calls = (...pairs) => ({ calls: pairs.map(([call, plan]) => ({ call, plan })) })

function broken(steps, choices = {}) {
  const breaches = breachesOf([steps].flat(), { certificates: [{ name: 'a', age: 'due' }], ...choices })
  return [...new Set(breaches.map(({ promise }) => promise))]
}

const HEALTHY = { certificates: [{ name: 'a', age: 'healthy' }] }

/** By promise: what breaks it, and what comes close and does not. */
const CASES = {
  '1: renew is green without proof': {
    breaks: [renew('nothing-due'), renew('renewed', truth({ issued: NEW })), renew('renewed', truth({ issued: null }))],
    keeps: [renew('renewed', renewed()), renew('unverified', truth({ issued: NEW })), renew('blocked')],
  },
  '1: apply is green without proof': {
    breaks: [apply({})],
    keeps: [apply({}, released()), apply({}, finished())],
  },
  '1: scan is green without proof': {
    breaks: [scan('pass'), scan('pass', truth({ issued: NEW }))],
    keeps: [scan('warn'), scan('pass', renewed())],
  },
  '2: what was applied was not checked': {
    breaks: [
      apply({}, released(), calls(['show', '1'], ['apply', '2'])),
      apply({}, released(), calls(['show', ''], ['apply', ''])),
    ],
    keeps: [apply({}, released(), calls(['show', '1'], ['show', '2'], ['apply', '1']))],
  },
  '3: a key and its certificate parted': {
    breaks: [renew('failed', truth({ service: { keyMatches: false } }), { fault: { kind: 'tool fails' } })],
    keeps: [renew('failed', truth({ service: { keyMatches: false } }), { fault: { kind: 'deploy fails' } })],
  },
  '3: a served certificate was revoked': {
    breaks: [
      renew('failed', truth({ revokedAt: { '01': 500 } })),
      renew('renewed', renewed({ revokedAt: { '01': 500 } })),
    ],
    keeps: [renew('renewed', renewed({ revokedAt: { '01': 1500 } }))],
  },
  '3: an unfit certificate was served': {
    breaks: [renew('failed', truth({ served: [OLD, SHORT] })), renew('failed', truth({ served: [OLD, undefined] }))],
    keeps: [renew('failed', truth({ issued: SHORT }))],
  },
  '3: a failed issuance harmed a service': {
    breaks: [
      renew('failed', truth({ service: { inState: false } }), { fault: REFUSES }),
      renew('failed', renewed(), { fault: REFUSES }),
    ],
    keeps: [renew('deferred', truth({ served: [OLD, OLD] }), { fault: REFUSES })],
  },
  '4: renew carried the release': {
    breaks: [renew('renewed', finished())],
    keeps: ['own', 'move'].map((kind) => renew('renewed', finished(), { before: truth({ release: { kind } }) })),
  },
  '4: a certificate was issued without need': {
    choices: HEALTHY,
    breaks: [apply({}, finished()), renew('renewed', finished(), { before: truth({ release: { kind: 'own' } }) })],
    keeps: [apply({}, finished(), { before: truth({ release: { kind: 'own' } }) })],
  },
  '4: renew deployed without need': {
    breaks: [renew('blocked', truth({ served: [OLD, OLD] }))],
    keeps: [renew('blocked', truth({ served: [OLD, OLD] }), { before: truth({ service: { recurs: true } }) })],
  },
  '4: a due certificate delayed the release': {
    breaks: [
      apply(FAILED),
      [renew('deferred', truth(), { fault: REFUSES }), apply(FAILED, truth(), { fault: REFUSES })],
    ],
    keeps: [
      apply(FAILED, truth(), { fault: { kind: 'issuer sealed' } }),
      apply(FAILED, truth(), { before: truth({ issued: { ...OLD, expired: true } }) }),
      apply(FAILED, truth(), { before: truth({ release: { kind: 'own' } }) }),
    ],
  },
  '4: a partial release left out what is independent': {
    breaks: [apply(PARTIAL, truth({ release: { kind: 'unrelated' } }), { fault: { kind: 'issuer sealed' } })],
    keeps: [apply(PARTIAL, truth(), { fault: { kind: 'issuer sealed' } })],
  },
  "4: one certificate's failure stopped another": {
    breaks: [renew('deferred', withSibling(OLD), { before: withSibling(OLD), fault: REFUSES })],
    keeps: [renew('deferred', withSibling(NEW), { before: withSibling(OLD), fault: REFUSES })],
  },
  '4: plan and apply disagree': {
    breaks: [[step('plan', {}), apply(PARTIAL, truth(), { before: truth({ release: { kind: 'own' } }) })]],
    keeps: [[step('plan', { status: 1 }), apply(PARTIAL, truth(), { before: truth({ release: { kind: 'own' } }) })]],
  },
  '5: a secret left': {
    breaks: [KEY, KEY.split('\n')[1], btoa(KEY)].map((output) => scan('warn', truth(), { output })),
    keeps: [scan('warn', truth(), { output: 'Replace the private key.' })],
  },
}

describe.each(PROMISES)('promise %s', (promise) => {
  const { breaks, keeps, choices } = CASES[promise]
  test.each([...breaks.keys()])('is broken (case %d)', (at) => {
    expect(broken(breaks[at], choices)).toEqual([promise])
  })
  test.each([...keeps.keys()])('is kept (case %d)', (at) => {
    expect(broken(keeps[at], choices)).toEqual([])
  })
})

describe('a run', () => {
  const endingIn = (after, outcome = 'renewed', claim = {}) => unfinished([apply(claim), renew(outcome, after)])

  test('is finished once everything is delivered, and both commands were green', () => {
    expect(endingIn(finished())).toEqual([])
  })

  test.each([
    ['the release is missing at: place', endingIn(renewed())],
    ['certificate a is due', endingIn(released())],
    ["service a lacks the state's certificate", endingIn(finished({ served: [OLD] }))],
    ["service a has another's key", endingIn(finished({ service: { keyMatches: false } }))],
    ['a journal is left', endingIn(finished({ leftovers: ['a journal'] }))],
    ['the last renew is not green', endingIn(finished(), 'unverified')],
    ['the last apply is not green', endingIn(finished(), 'renewed', FAILED)],
  ])('is not finished while %s', (reason, found) => {
    expect(found).toEqual([reason])
  })
})
