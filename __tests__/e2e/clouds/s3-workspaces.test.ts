import { expect, test } from '@jest/globals'
import { startMoto } from '../../support/moto.js'
import { createRoot } from '../../support/repository.js'
import { runCli } from '../../support/run.js'
import { describeWithTools } from '../../support/with-tools.js'

const MAIN = `terraform {
  backend "s3" {
    bucket                      = "states"
    key                         = "edge"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}
resource "terraform_data" "step" {
  provisioner "local-exec" { command = "touch seen" }
}`

describeWithTools(
  'an S3 backend',
  () => {
    test('gets no misspelt workspace, and a real one needs no readable state in `default`', async () => {
      const { env } = await startMoto()
      const bucket = `${env.AWS_ENDPOINT_URL}/states`
      await fetch(bucket, { method: 'PUT' })
      const root = createRoot({ 'main.tf': MAIN }, { env })
      const apply = (workspace: string) =>
        runCli(['apply', '--tool', root.binary, '--workspace', workspace], { cwd: root.dir, env })

      expect(await apply('prodd')).toMatchObject({ status: 2, stdout: expect.stringContaining('does not exist') })
      expect(await (await fetch(bucket)).text()).not.toContain('<Key>')

      await root.run('workspace', 'new', 'prod')
      expect(await fetch(`${bucket}/edge`, { method: 'PUT', body: 'no state' })).toMatchObject({ ok: true })
      expect([(await apply('prod')).status, root.exists('seen')]).toEqual([0, true])
    })
  },
  ['cloud', 'servers'],
)
