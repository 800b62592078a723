import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { readIfPresent } from '../config/files.js'
import type { SecretSource } from '../plan/scrub.js'
import { literals } from '../hcl/blocks.js'
import type { Sources } from './sources.js'

const SECRET_VARIABLE = /TOKEN|SECRET|PASSW|PRIVATE|CREDENTIAL|_KEY$|_KEY_ID$|^TF_ENCRYPTION$/i
const ARGUMENT = /-(?:var|backend-config)[= ]+['"]?([\w-]+)=['"]?([^\s'"]+)/g

/** The values that reach Terraform without showing in a plan, or when there is no plan. */
export function localSecrets(sources: Sources, files: readonly string[], assignments: readonly string[]): SecretSource {
  return (visit) => {
    const blocks = sources.allFolders().flatMap((folder) => sources.blocksIn(folder))
    const sensitive = new Set(
      blocks
        .filter(({ type, body }) => type === 'variable' && /sensitive"?\s*[=:]\s*true/.test(body))
        .map(({ labels }) => labels[0]),
    )
    const variable = (text: string, name: string): void => {
      visit(text, name, sensitive.has(name) || undefined)
    }
    for (const { type, labels, body } of blocks) {
      for (const { text, name } of literals(body))
        variable(text, type === 'variable' && name === 'default' ? (labels[0] ?? name) : name)
    }
    const automatic = existsSync(sources.directory)
      ? readdirSync(sources.directory).filter((name) => /\.tfvars(?:\.json)?$/.test(name))
      : []
    for (const file of [...files, ...automatic.map((name) => join(sources.directory, name))]) {
      for (const { text, name } of literals(readIfPresent(file) ?? '')) variable(text, name)
    }
    for (const assignment of assignments) visit(assignment.replace(/^[^=]*=/, ''), assignment.replace(/=.*/s, ''))
    for (const [name, text = ''] of Object.entries(process.env)) {
      if (name.startsWith('TF_VAR_')) {
        for (const part of [text, ...Array.from(literals(text), (literal) => literal.text)])
          variable(part, name.slice('TF_VAR_'.length))
      } else if (name.startsWith('TF_CLI_ARGS')) {
        for (const [, key = '', value = ''] of text.matchAll(ARGUMENT)) variable(value, key)
      } else if (SECRET_VARIABLE.test(name) && !/^(?:true|false)$/.test(text)) visit(text, name, true)
    }
  }
}
