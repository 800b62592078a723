import { beforeAll, beforeEach, expect, test } from '@jest/globals'
import { startAwsProvider } from '../../support/aws-provider.js'
import { makeCertificate } from '../../support/certificates.js'
import { startMoto, type Moto } from '../../support/moto.js'
import { describeWithTools } from '../../support/with-tools.js'
import { certgate, expectOutputs, fingerprintOf } from '../rollout/roots.js'
import { TLS, issuedTo } from '../rollout/service.js'
import { ACM, listener } from './aws-hcl.js'
import { DUE, KEY, PEM, advisedCertificates, daysLeft, deployOld, expectFindings, reportedAt } from './roots.js'

const imported = (more = '') => `
resource "aws_acm_certificate" "web" {
  certificate_body = ${PEM}
  private_key      = ${KEY}
  ${more}
}
`

describeWithTools(
  'a certificate that is imported into ACM, behind a listener',
  () => {
    let moto: Moto
    let env
    beforeAll(async () => {
      moto = await startMoto()
      env = await startAwsProvider(moto.env)
    })
    beforeEach(() => moto.refused.clear())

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

    test('is not called renewed after a denied import that the state records, and the fix uploads it', async () => {
      const { balancer, root, old } = await deploy('denied')
      moto.refused.add('ImportCertificate')
      const denied = await certgate(root, 'renew')
      expectOutputs(denied, { status: 1, 'renewal-outcome': 'failed' })
      expect([await balancer.served(), reportedAt(denied, ACM).fingerprint]).toEqual([old, fingerprintOf(old)])

      moto.refused.clear()
      const again = await certgate(root, 'renew')
      expectOutputs(again, { verdict: 'warn', 'renewal-outcome': 'unverified' })
      expect(await balancer.served()).toBe(old)

      const inputs = { certificates: advisedCertificates(again, 'not-deployed') }
      expectOutputs(await certgate(root, 'renew', { inputs }), { verdict: 'pass', 'renewal-outcome': 'renewed' })
      expect(await balancer.served()).toBe(issuedTo(root, TLS))
    })

    test('under a new ARN each time, keeps the old one until the listener has moved', async () => {
      const lifecycle = `lifecycle {\n create_before_destroy = true\n replace_triggered_by = [${PEM}]\n }`
      const { balancer, root, old, arn } = await deploy('new-arn', lifecycle)
      moto.refused.add('ModifyListener')
      expectOutputs(await certgate(root, 'renew'), { status: 1, 'renewal-outcome': 'failed' })
      expect(await balancer.served()).toBe(old)

      moto.refused.clear()
      expectOutputs(await certgate(root, 'renew'), { status: 0, verdict: 'pass', 'renewal-outcome': 'renewed' })
      const served = await balancer.served()
      expect([served, daysLeft(served)]).toEqual([issuedTo(root, TLS), 90])
      expect(await moto.certificateArns()).not.toContain(arn)
    })
  },
  ['cloud', 'servers'],
)
