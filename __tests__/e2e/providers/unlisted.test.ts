import { expect, test } from '@jest/globals'
import { daysFrom } from '../../support/certificates.js'
import { startNimbus } from '../../support/nimbus.js'
import { createRoot } from '../../support/repository.js'
import { describeWithTools } from '../../support/with-tools.js'
import { writeEstate } from '../estate/estates.js'
import { TLS_KEY, certgate, expectOutputs, makeDue, stateOf, tlsCertificate } from '../rollout/roots.js'

const HOST = 'web.example.com'
const CREATE_FIRST = 'lifecycle { create_before_destroy = true }'

const certificate = (body: string) => `resource "nimbus_certificate" "web" {\n  label = "web"\n  ${body}\n}\n`
const frontend = (id = 'nimbus_certificate.web.id') =>
  `resource "nimbus_frontend" "web" {\n  hostname = "${HOST}"\n  note = "one"\n  certificate_id = ${id}\n}\n`
const ORDERED = certificate(`domain = "${HOST}"`)
const LOOKUP = `data "nimbus_certificate" "web" { label = "web" }\n${frontend('data.nimbus_certificate.web.id')}`

async function deployed(main: string) {
  const cloud = await startNimbus()
  const root = createRoot({ 'main.tf': main }, { env: cloud.env })
  await root.apply()
  return { cloud, root }
}

describeWithTools('a provider that has no file', () => {
  test('blocks the replacement that the cloud refuses, and the fix that it offers works', async () => {
    const { cloud, root } = await deployed(ORDERED + frontend())
    root.edit('main.tf', `domain = "${HOST}"`, 'domain = "*.example.com"')
    const gate = await certgate(root, 'plan')
    expect(gate.root.findings).toMatchObject([{ rule: 'delete-in-use', severity: 'block' }])
    await expect(root.apply()).rejects.toThrow('It is in use.')

    root.edit('main.tf', 'label = "web"', `label = "web"\n${gate.root.findings[0].hcl}`)
    expectOutputs(await certgate(root, 'apply'), { verdict: 'pass', status: 0 })
    expect(cloud.served(HOST)?.domain).toBe('*.example.com')
  })

  test('is watched by the date that the cloud gives, and left to the cloud to renew', async () => {
    const { cloud, root } = await deployed(ORDERED + frontend())
    const healthy = await certgate(root, 'scan')
    expect(healthy.rules).toEqual([])
    expect(healthy.root.certificates).toMatchObject([{ names: [HOST], servedBy: ['nimbus_frontend.web'] }])

    const served = Object.assign(cloud.served(HOST) ?? {}, { expires_at: daysFrom(Date.now(), 5).toISOString() })
    expect((await certgate(root, 'scan')).rules).toEqual(['certificate-due'])
    await certgate(root, 'renew')
    root.edit('main.tf', '"one"', '"two"')
    expectOutputs(await certgate(root, 'apply'), { status: 0 })
    expect(cloud.served(HOST)).toBe(served)
    expect(await root.pendingChanges()).toEqual({})
  })

  test('keeps an upload through a release, and gets the renewed one from `renew`', async () => {
    const upload = certificate(`certificate = tls_self_signed_cert.web.cert_pem\n  ${CREATE_FIRST}`)
    const { cloud, root } = await deployed(TLS_KEY + tlsCertificate('web') + upload + frontend())
    makeDue(root)
    const old = cloud.served(HOST)?.certificate
    root.edit('main.tf', '"one"', '"two"')
    expectOutputs(await certgate(root, 'apply'), { status: 0 })
    expect(stateOf(root, 'nimbus_frontend', 'web')[0].attributes.note).toBe('two')
    expect(cloud.served(HOST)?.certificate).toBe(old)

    expect((await certgate(root, 'renew')).root.rollout.outcome).toBe('renewed')
    expect(cloud.served(HOST)?.certificate).not.toBe(old)
    expect(cloud.served(HOST)?.certificate).toBe(stateOf(root, 'tls_self_signed_cert', 'web')[0].attributes.cert_pem)
    expect(await root.pendingChanges()).toEqual({})
  })

  test('is followed into the root that looks it up', async () => {
    const cloud = await startNimbus()
    const estate = writeEstate({ certs: ORDERED, app: LOOKUP }, { env: cloud.env })
    await estate.certs.apply()
    await estate.app.apply()
    expect((await estate.run('scan')).outputs.verdict).toBe('pass')

    estate.certs.write({ 'main.tf': 'terraform {\n required_providers {\n nimbus = {}\n }\n}\n' })
    const gate = await estate.run('plan', { inputs: { 'working-directory': 'certs' } })
    expect(gate.of('certs').findings).toMatchObject([
      { rule: 'delete-in-use', severity: 'block', message: expect.stringContaining('nimbus_frontend.web') },
    ])
    await expect(estate.certs.apply()).rejects.toThrow('It is in use.')

    Object.assign(cloud.served(HOST) ?? {}, { expires_at: daysFrom(Date.now(), -1).toISOString() })
    const scan = await estate.run('scan', { inputs: { 'working-directory': 'app' } })
    expect(scan.of('app').findings).toMatchObject([
      { rule: 'certificate-expired', address: 'data.nimbus_certificate.web' },
    ])
    estate.app.edit('main.tf', '"one"', '"two"')
    expectOutputs(await estate.run('apply', { inputs: { 'working-directory': 'app' } }), { status: 0 })
  })
})
