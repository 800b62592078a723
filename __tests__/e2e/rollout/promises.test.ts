import { chmodSync } from 'node:fs'
import { beforeAll, expect, test } from '@jest/globals'
import fc from 'fast-check'
import { createRoot } from '../../support/repository.js'
import { startVault } from '../../support/vault.js'
import { describeWithTools } from '../../support/with-tools.js'
import { configurationOf, scenario } from './generated-root.js'
import { certgate, editState, makeDue } from './roots.js'

// For a longer search: CERTGATE_SEED=7 CERTGATE_RUNS=100 npm test -- promises
const SEED = Number(process.env.CERTGATE_SEED ?? 20261225)
const RUNS = Number(process.env.CERTGATE_RUNS ?? 4)
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/

/** The real tool, behind a script that notes the digest of each plan file that is shown or applied. */
function recordingTool(root) {
  const script = `#!/bin/sh
for last; do :; done
case $1 in
  show | apply) echo "$1 $(if [ -f "$last" ]; then cksum < "$last"; else echo state; fi)" >> calls.log ;;
esac
exec "${root.binary}" "$@"
`
  root.write({ 'recording-tool': script })
  chmodSync(root.path('recording-tool'), 0o755)
  return root.path('recording-tool')
}

function snapshot(root, { certificates, services }) {
  const { resources } = JSON.parse(root.read('terraform.tfstate'))
  const objects = (name, isIssuer) =>
    resources
      .filter((one) => one.name === name && /cert$/.test(one.type) === isIssuer)
      .flatMap(({ instances }) => instances)
  const pemIn = (name, isIssuer) => {
    const { attributes = {} } = objects(name, isIssuer).find(({ deposed }) => !deposed) ?? {}
    return PEM.exec(
      attributes.cert_pem ?? attributes.certificate ?? attributes.content ?? attributes.input?.value ?? '',
    )?.[0]
  }
  return {
    issued: certificates.map((_, at) => pemIn(`c${at}`, true)),
    bound: certificates.map((_, at) => pemIn(`c${at}`, false)),
    restarts: certificates.map((_, at) => objects(`restart${at}`, false)[0]?.attributes.id),
    versions: services.map((_, at) => /"v\d"/.exec(JSON.stringify(objects(`s${at}`, false)))?.[0]),
  }
}

async function setUp(world, vault) {
  const roles = (settings) =>
    Promise.all(
      world.certificates.map((one, at) =>
        vault.api('POST', `pki/roles/c${at}`, { allow_any_name: true, key_type: 'ec', ...settings(one) }),
      ),
    )
  const root = createRoot(
    { 'main.tf': configurationOf(world, { released: false, conditions: false }) },
    { tool: world.tool, env: vault.env },
  )
  await roles(() => ({ ttl: '240h' }))
  await root.apply()
  await roles(({ age }) => ({ ttl: age === 'always due' ? '241h' : '2160h' }))
  root.write({ 'main.tf': configurationOf(world, { released: true, conditions: true }) })
  const aged = (age) => (name) => world.certificates[Number(/^c(\d)$/.exec(name)?.[1])]?.age === age
  makeDue(root, ['main.tf'], (name) => aged('due')(name) || aged('always due')(name))
  for (const [at, { issuer, age, issuerFails, bindFails }] of world.certificates.entries()) {
    if (issuerFails) await vault.api('DELETE', `pki/roles/c${at}`)
    if (bindFails) root.write({ [`fail-c${at}`]: '' })
    if (issuer !== 'tls' || age !== 'always due') continue
    root.write({
      'main.tf': root
        .read('main.tf')
        .replace(new RegExp(`("c${at}" \\{[^}]*validity_period_hours = )2160`), (_, head) => `${head}241`),
    })
    editState(
      root,
      ({ attributes }, { name, type }) =>
        name === `c${at}` && type.startsWith('tls') && (attributes.validity_period_hours = 241),
    )
  }
  return root
}

function expectReleaseNotDelayed(world, before, after, result) {
  expect([after.issued, after.restarts]).toEqual([before.issued, before.restarts])
  const wanted = world.services.map(({ changes }) => (changes ? '"v2"' : '"v1"'))
  if (result.status === 0) expect(after.versions).toEqual(wanted)
  else if (result.outputs['failure-reason'] === 'partial-release') {
    // Only a hold that cannot work may cost a release anything, and then what is independent still goes out.
    expect(
      world.certificates.some(
        ({ age, restarts, lifecycle }) => age !== 'healthy' && (restarts || lifecycle.includes('postcondition')),
      ),
    ).toBe(true)
    expect(world.services.some(({ place, changes }) => place !== 'alone' && changes)).toBe(true)
    for (const [at, { place }] of world.services.entries())
      if (place === 'alone') expect(after.versions[at]).toBe(wanted[at])
  } else {
    // A binding that failed earlier fails again, or is tainted and would collide with its own name.
    expect(['apply-failed', 'blocked']).toContain(result.outputs['failure-reason'])
    expect(world.certificates.some(({ bindFails }) => bindFails)).toBe(true)
  }
}

function expectRenewalAlone(world, before, after, result) {
  const outcome = result.outputs['renewal-outcome']
  const bindFailed = result.outputs['failure-reason'] === 'bind-failed'
  // A failed bind may leave a dependant destroyed; it must never leave one at the release's version.
  for (const [at, version] of after.versions.entries())
    expect(version ?? (bindFailed && before.versions[at])).toBe(before.versions[at])
  if (outcome === 'blocked') expect(result.rules).toContain('renewal-tied')
  if (outcome === 'failed')
    expect([bindFailed, world.certificates.some(({ bindFails }) => bindFails)]).toEqual([true, true])
  const nothingPending = before.versions.every(
    (version, at) => version === (world.services[at].changes ? '"v2"' : '"v1"'),
  )
  for (const [at, { age, issuer, issuerFails, restarts }] of world.certificates.entries()) {
    const renewed = after.issued[at] !== before.issued[at]
    const possible = age !== 'healthy' && !(issuer === 'vault' && issuerFails)
    if (restarts && !bindFailed) expect(after.restarts[at] !== before.restarts[at]).toBe(renewed)
    if (!possible) expect(renewed).toBe(false)
    if (possible && !bindFailed && (nothingPending || outcome !== 'blocked')) expect(renewed).toBe(true)
    if (!bindFailed) expect(after.bound[at]).toBe(after.issued[at])
  }
}

describeWithTools('generated roots', () => {
  let vault
  beforeAll(async () => (vault = await startVault()))

  test.each(fc.sample(scenario, { seed: SEED, numRuns: RUNS }))('keep promises 2 to 4 (case %#)', async (world) => {
    const root = await setUp(world, vault)
    const tool = recordingTool(root)
    for (const command of world.steps) {
      const before = snapshot(root, world)
      root.write({ 'calls.log': '' })
      const result = await certgate(root, command, { inputs: { tool } })
      const after = snapshot(root, world)
      try {
        // What is applied is the file that was shown, and so judged, just before.
        const calls = root.read('calls.log').trim().split('\n')
        for (const [at, call] of calls.entries())
          if (call.startsWith('apply'))
            expect([call.includes('state'), calls.slice(0, at).includes(call.replace('apply', 'show'))]).toEqual([
              false,
              true,
            ])
        // No consumer is touched until its new certificate exists.
        for (const at of world.certificates.keys()) {
          expect(after.issued[at]).toBeDefined()
          if (after.issued[at] === before.bound[at]) expect(after.bound[at]).toBe(before.bound[at])
        }
        ;(command === 'apply' ? expectReleaseNotDelayed : expectRenewalAlone)(world, before, after, result)
      } catch (error) {
        throw new Error(`${command} on ${JSON.stringify(world)}\n${result.stdout}\n${error}`, { cause: error })
      }
    }
  })
})
