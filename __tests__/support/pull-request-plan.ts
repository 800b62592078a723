import { FakeGitHub } from './github/fake-github.js'
import { NOW } from './judge.js'
import { UNKNOWN, planText, type Planned } from './plan-builder.js'
import { Repository } from './repository.js'
import { IAM_ARN, awsUpload, iamCertificate, leaf, listener } from './resources.js'
import { runAction, type ActionOptions } from './run.js'

const stored = iamCertificate(leaf(60))
const moving = listener(IAM_ARN)
  .refers({ certificate_arn: 'aws_iam_server_certificate.web.arn' })
  .updated({ certificate_arn: UNKNOWN })

/** Deletes `aws_iam_server_certificate.web` while a listener holds it. */
export const DANGEROUS = [stored.replaced(awsUpload(leaf(90))), moving]
export const SAFE = [stored.replaced({ ...awsUpload(leaf(90)), name: UNKNOWN }).createFirst(), moving]

/** An open pull request, and a way to run `plan` on it with a given plan. */
export async function openPullRequest(onBase: Record<string, string> = {}) {
  const github = await FakeGitHub.start()
  const checkout = new Repository(onBase)
  if (Object.keys(onBase).length > 0) github.commit('main', onBase)
  const pull = github.addPull()

  function judge(resources: Planned[], options: ActionOptions = {}) {
    checkout.write({ 'plan.json': planText(resources) })
    const inputs = { command: 'plan', 'plan-json': 'plan.json', now: new Date(NOW).toISOString(), ...options.inputs }
    return runAction({ cwd: checkout.dir, github, event: github.pullRequestEvent(pull.number), ...options, inputs })
  }

  return { github, checkout, pull, judge }
}
