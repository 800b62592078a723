// Terraform's plan after each step of a real run, for a machine that has no Terraform.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { certgate, inProject, run } from './programs.mjs'
import { STEPS, heading, showCommand, showService } from './story.mjs'

const pathOf = (step) => `examples/issuer-outage/recorded/${step}.json`
const withoutKeys = (_name, value) => (typeof value === 'string' && value.includes('PRIVATE KEY') ? null : value)

export function record(step, root) {
  run(root.tool, ['plan', '-input=false', '-out=recorded.tfplan'], root)
  const plan = JSON.parse(run(root.tool, ['show', '-json', 'recorded.tfplan'], root).stdout)
  const file = inProject(pathOf(step))
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, `${JSON.stringify(plan, withoutKeys)}\n`)
}

export function showRecorded(cwd) {
  console.log('\nNo Terraform can run here, so this shows the recorded plans of a run of examples/issuer-outage.')
  console.log('Each result is read from the state in the plan that was made after that step.')
  for (const step of STEPS) {
    const file = inProject(pathOf(step))
    const { timestamp, prior_state: state } = JSON.parse(readFileSync(file, 'utf8'))
    heading(step)
    if (step === 'before') {
      const output = certgate(['plan', '--plan-json', file, '--now', timestamp], { cwd, status: 1 })
      showCommand(`certgate plan --plan-json ${pathOf(step)} --now ${timestamp}`, output)
    }
    const contentOf = (address) =>
      state.values.root_module.resources.find((one) => one.address === address)?.values.content
    showService({ app: contentOf('local_file.app'), pem: contentOf('local_file.served'), now: Date.parse(timestamp) })
  }
  console.log('\nTo run it for real, install Terraform, OpenTofu or micromamba.')
}
