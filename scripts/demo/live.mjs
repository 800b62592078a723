import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { backdate } from './backdate.mjs'
import { certgate, run } from './programs.mjs'
import { record } from './recorded.mjs'
import { heading, showCommand, showService } from './story.mjs'

const AGE_IN_DAYS = 70
const APPLY = ['apply', '-auto-approve', '-input=false', '-no-color']

export function runLive(root, records) {
  const step = (name, where, act) => {
    heading(name)
    act()
    const read = (file) => (existsSync(join(where.cwd, file)) ? readFileSync(join(where.cwd, file), 'utf8') : undefined)
    showService({ app: read('app.txt'), pem: read('served.pem'), now: Date.now() })
    if (records) record(name, where)
  }
  const release = (caIsUp) =>
    writeFileSync(join(root.cwd, 'terraform.tfvars'), `app_version = "v2"\nca_is_up = ${caIsUp}\n`)
  const show = (command) => showCommand(`certgate ${command}`, certgate([command, '--tool', root.tool], root))

  console.log(
    `\nThis runs examples/issuer-outage in a scratch folder, with its certificate made ${AGE_IN_DAYS} days old.`,
  )
  step('before', root, () => {
    run(root.tool, APPLY, root)
    backdate(root.cwd, AGE_IN_DAYS)
    release(false)
  })

  const copy = { ...root, cwd: `${root.cwd}-plain` }
  cpSync(root.cwd, copy.cwd, { recursive: true })
  step('plain-apply', copy, () => {
    const { stdout, stderr } = run(root.tool, APPLY, { ...copy, status: 1 })
    const lines = `${stdout}${stderr}`.match(/^(?:\S+: (?:Destroying|Creating)\.\.\.|Error: .*)/gm)
    showCommand(`${basename(root.tool)} apply`, lines.join('\n'))
  })

  step('certgate-apply', root, () => show('apply'))
  step('failed-renewal', root, () => show('renew'))
  release(true)
  step('renewal', root, () => show('renew'))
}
