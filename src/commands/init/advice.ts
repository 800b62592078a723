import { code, codeList, plural } from '../../base/text.js'
import { CONFIG_PATH } from '../../config/settings.js'
import type { Survey } from './survey.js'

// Past this, one job for all roots is slow, and one queue for all states is long.
const MANY_ROOTS = 10

export function findings({ roots, tools, defaultBranch }: Survey): string[] {
  const paths = roots.map(({ path }) => path)
  const names = tools.map(({ tool, version }) => `${tool} ${version ?? '(latest)'}`)
  return [
    roots.length > 0
      ? `Found ${plural(roots.length, 'root')}: ${codeList(paths, MANY_ROOTS)}.`
      : 'Found no root module.',
    `Tool: ${names.join(', ')}. Default branch: ${code(defaultBranch)}. (--tool and --default-branch override these.)`,
  ]
}

export function nextSteps({ roots, tools, defaultBranch }: Survey): string[] {
  const stateless = roots.filter(({ hasBackend }) => !hasBackend).map(({ path }) => path)
  const steps = [
    roots.length === 0
      ? `List your root modules under \`roots\` in ${CONFIG_PATH}. For Terragrunt, see certgate's docs/recipes.md.`
      : `Check \`roots\` in ${CONFIG_PATH}, and add the workspaces and variable files that they need.`,
    stateless.length > 0 &&
      `Add a backend to ${codeList(stateless)}, or take it off that list: a runner has no local state, so it would see no certificate.`,
    roots.length > MANY_ROOTS &&
      "These workflows take all roots in one job. For a job each, see certgate's docs/many-roots.md.",
    `Add your credentials where each job says "Log in". certgate's docs/recipes.md shows OIDC.`,
    tools.some(({ version }) => !version) && 'Replace `latest` in each job with the version that you use.',
    'Turn on Settings > Actions > General > "Allow GitHub Actions to create and approve pull requests".',
    `Merge into ${code(defaultBranch)}, and run "Certificate scan" from the Actions tab.`,
  ].filter((step) => step !== false)
  return [
    'Next:',
    ...steps.map((step, at) => `  ${at + 1}. ${step}`),
    '',
    'These workflows only report, until you turn on:',
    '  the gate   delete the `continue-on-error` line in .github/workflows/certgate-plan.yml',
    '  renewing   set the repository variable CERTGATE_RENEW to true',
    '  applying   set the repository variable CERTGATE_APPLY to true',
  ]
}
