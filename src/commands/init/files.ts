import { stringify } from 'yaml'
import deploy from '../../../examples/workflows/deploy.yml' with { type: 'text' }
import plan from '../../../examples/workflows/plan.yml' with { type: 'text' }
import renew from '../../../examples/workflows/renew.yml' with { type: 'text' }
import scan from '../../../examples/workflows/scan.yml' with { type: 'text' }
import { CONFIG_PATH } from '../../config/settings.js'
import { LOCAL_ACTION } from './action.js'
import type { Survey } from './survey.js'
import { tokensOf } from './tokens.js'
import type { Program, Tool } from './tools.js'

const SETUP_STEP = /^ {6}- uses: hashicorp\/setup-terraform@.*\n(?: {8}.*\n)+/gm
const SETUP_TOFU = `      - uses: opentofu/setup-opentofu@v2
        with:
          tofu_version: latest
          tofu_wrapper: false
`
// With no `tg_command`, it only installs Terragrunt.
const SETUP_TERRAGRUNT = `      - uses: gruntwork-io/terragrunt-action@v3
        with:
          tg_version: latest
          tf_path: terraform
`
const CERTGATE_STEP = /^ {6}[- ] uses: \.\/\.github\/actions\/certgate\n/gm

// `fail-on: never` would not do: a plan that cannot be made still fails.
const REPORT_ONLY =
  '        continue-on-error: true # Report only. Delete this line to let this check fail a pull request.\n'

const CONFIG = `version: 1

# How a scan tells of a certificate that is due: \`pull-request\`, \`issue\` or \`none\`.
notify: pull-request
# Renew only what a merged renewal pull request names. With \`none\`, whatever is due is renewed.
approval: pull-request
# reviewers: [my-org/my-team]

# Every workflow works on these roots, and on no other. An entry also takes \`workspaces\`, \`environments\`,
# \`var-files\`, \`backend-config\` and \`endpoints\`.
`

/** By path within the repository. The workflows are the examples, fitted to it. */
export function starterFiles(found: Survey, action: string): Record<string, string> {
  const workflows = {
    scan,
    plan: plan.replace(CERTGATE_STEP, (line) => line + REPORT_ONLY),
    deploy: deploy.replace('branches: [main]', () => `branches: [${branchPattern(found.defaultBranch)}]`),
    renew,
  }
  const fitted = Object.entries(workflows).map(([name, text]): [string, string] => [
    `.github/workflows/certgate-${name}.yml`,
    text
      .replace(SETUP_STEP, (step) => setupSteps(found, step))
      .replace(CERTGATE_STEP, (line) => line.replace(LOCAL_ACTION, () => action) + variables(found)),
  ])
  return { [CONFIG_PATH]: CONFIG + rootsSetting(found), ...Object.fromEntries(fitted) }
}

function branchPattern(branch: string): string {
  const isPlain = /^[a-z][\w./-]*$/i.test(branch) && !/^(?:true|false|null)$/i.test(branch)
  return isPlain ? branch : `'${branch.replace(/^!|\+/g, '\\$&').replaceAll("'", "''")}'`
}

function toolOfUnits({ roots }: Survey): Tool {
  return roots.some(({ isUnit, tool }) => isUnit && tool === 'tofu') ? 'tofu' : 'terraform'
}

function setupSteps(found: Survey, terraform: string): string {
  const terragrunt = SETUP_TERRAGRUNT.replace('terraform', toolOfUnits(found))
  const steps = { terraform, tofu: SETUP_TOFU, terragrunt }
  return found.tools.map(({ tool, version = 'latest' }) => steps[tool].replace('latest', version)).join('')
}

/** The `env` of certgate's own step. */
function variables(found: Survey): string {
  const lines = tokensOf(found).flatMap(({ variable, secret }) =>
    variable ? `${variable}: \${{ secrets.${secret} }}` : [],
  )
  const installs = (program: Program): boolean => found.tools.some(({ tool }) => tool === program)
  // Terragrunt prefers OpenTofu wherever that is installed.
  if (installs('terragrunt') && installs('tofu') && toolOfUnits(found) === 'terraform')
    lines.push('TG_TF_PATH: terraform')
  return lines.length > 0 ? `        env:\n${lines.map((line) => `          ${line}\n`).join('')}` : ''
}

function rootsSetting({ roots }: Survey): string {
  if (roots.length === 0) return '# roots:\n#   - path: infrastructure\n'
  const entries = roots.map(({ path, tool, isUnit, settings }) => ({
    // Bare, these would be read as an exclusion or as no value.
    path: /^(?:[!\s]|~$|null$)/.test(path) ? `./${path}` : path,
    // A runner may have Terraform installed as well, which would be preferred.
    tool: isUnit ? 'terragrunt' : tool === 'tofu' ? tool : undefined,
    ...settings,
  }))
  return stringify({ roots: entries }, { lineWidth: 0, singleQuote: true })
}
