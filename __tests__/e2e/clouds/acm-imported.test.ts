import { beforeAll, expect, test } from '@jest/globals'
import { startAwsProvider } from '../../support/aws-provider.js'
import { daysFrom, makeCertificate } from '../../support/certificates.js'
import { startMoto, type Moto } from '../../support/moto.js'
import { createRoot } from '../../support/repository.js'
import { describeWithTools } from '../../support/with-tools.js'
import { certgate, expectOutputs, fingerprintOf } from '../rollout/roots.js'
import { TLS, issuedTo } from '../rollout/service.js'
import { ACM, imported, listener } from './aws-hcl.js'
import { DUE, HOST, KEY, PEM, daysLeft, deployOld, expectFindings, reportedAt } from './roots.js'

describeWithTools(
  'a certificate that is imported into ACM, behind a listener',
  () => {
    let moto: Moto
    let env
    beforeAll(async () => {
      moto = await startMoto()
      env = await startAwsProvider(moto.env)
    })

    async function deploy(name: string, more?: string) {
      const balancer = await moto.loadBalancer(name)
      const root = await deployOld({ 'main.tf': imported(more) + listener(balancer, `${ACM}.arn`) }, { env })
      return { balancer, root, old: await balancer.served(), arn: await balancer.certificateArn() }
    }

    test('is seen to be due, kept by a release, renewed under the same ARN, and not given a wrong key', async () => {
      const { balancer, root, old, arn } = await deploy('in-place')
      const scanned = await certgate(root, 'scan')
      expectFindings(scanned, [DUE])
      expect(reportedAt(scanned, ACM)).toMatchObject({ status: 'due', fingerprint: fingerprintOf(old) })

      root.edit('main.tf', '"v1"', '"v2"')
      expectOutputs(await certgate(root, 'apply'), { status: 0, verdict: 'warn' })
      expect([await balancer.served(), await balancer.message()]).toEqual([old, 'v2'])

      expectOutputs(await certgate(root, 'renew'), { status: 0, verdict: 'pass', 'renewal-outcome': 'renewed' })
      const served = await balancer.served()
      expect([served, daysLeft(served), await balancer.certificateArn()]).toEqual([issuedTo(root, TLS), 90, arn])

      root.write({ 'other.key': makeCertificate().keyPem }).edit('main.tf', KEY, 'file("other.key")')
      const checked = await certgate(root, 'plan')
      expectOutputs(checked, { status: 1, verdict: 'block' })
      expectFindings(checked, [`key-mismatch ${ACM}`])
    })

    test('under a new ARN each time, keeps the old one until the listener has moved', async () => {
      const lifecycle = `lifecycle {\n create_before_destroy = true\n replace_triggered_by = [${PEM}]\n }`
      const { balancer, root, arn } = await deploy('new-arn', lifecycle)
      const renewed = await certgate(root, 'renew')
      expectOutputs(renewed, { status: 0, verdict: 'pass', 'renewal-outcome': 'renewed' })
      expect(renewed.stdout).toMatch(/listener\.web: update done[^]*acm_certificate\.web: delete started/)
      const served = await balancer.served()
      expect([served, daysLeft(served)]).toEqual([issuedTo(root, TLS), 90])
      expect(await moto.certificateArns()).not.toContain(arn)
    })

    test('by someone else, and looked up by a data source, is seen to be due', async () => {
      const name = `other.${HOST}`
      const { pem, keyPem } = makeCertificate({ names: [name], key: 'rsa', notAfter: daysFrom(Date.now(), 10) })
      await moto.acm('ImportCertificate', { Certificate: btoa(pem), PrivateKey: btoa(keyPem) })
      const balancer = await moto.loadBalancer('looked-up')
      const lookUp = `data "aws_acm_certificate" "web" {\n domain = "${name}"\n}`
      const root = createRoot({ 'main.tf': lookUp + listener(balancer, `data.${ACM}.arn`) }, { env })
      await root.apply()

      const scanned = await certgate(root, 'scan')
      expectFindings(scanned, [`certificate-due data.${ACM}`])
      expect(reportedAt(scanned, `data.${ACM}`).fingerprint).toBe(fingerprintOf(await balancer.served()))
    })
  },
  ['cloud', 'servers'],
)
