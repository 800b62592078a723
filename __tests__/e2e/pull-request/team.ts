import { FakeGitHub } from '../../support/github/fake-github.js'
import type { Files } from '../../support/folder.js'
import { Repository } from '../../support/repository.js'
import { runAction, type ActionOptions } from '../../support/run.js'

type Inputs = ActionOptions['inputs']

/** A pushed repository whose `roots` are applied, and the steps that its workflows would run. */
export async function startTeam(files: Files, roots = ['.'], shared: Inputs = {}) {
  const github = await FakeGitHub.start()
  const repository = new Repository({ '.gitignore': '.terraform*\n*.pem\n', ...files })
  for (const path of roots) await repository.root(path).apply()
  github.push(repository, 'main')
  const run = (inputs: Inputs, options: ActionOptions) =>
    runAction({ cwd: repository.dir, github, ...options, inputs: { ...shared, ...inputs } })

  function propose(...commits: Record<string, string | null>[]) {
    const head = `change-${github.pulls.length + 1}`
    for (const changed of commits) github.commit(head, changed)
    return github.addPull({ head })
  }

  /** On the test merge, as the runner checks it out. */
  function gate(number: number, inputs: Inputs = {}, options: ActionOptions = {}) {
    github.testMerge(number)
    repository.git('fetch', '--quiet', 'origin', `refs/pull/${number}/merge`)
    repository.git('checkout', '--quiet', '--detach', 'FETCH_HEAD')
    return run({ command: 'plan', ...inputs }, { event: github.pullRequestEvent(number), ...options })
  }

  function deploy(inputs: Inputs = {}, options: ActionOptions = {}) {
    github.pull(repository)
    return run({ command: 'apply', ...inputs }, { event: { name: 'push' }, ...options })
  }

  /** The `input` of each `terraform_data` in a root's state. */
  function applied(path = '.') {
    const { resources } = JSON.parse(repository.read(`${path}/terraform.tfstate`))
    const ours = resources.filter(({ type }) => type === 'terraform_data')
    return Object.fromEntries(ours.map(({ name, instances }) => [name, instances[0].attributes.input?.value]))
  }

  return { github, repository, run, propose, gate, deploy, applied }
}

export function data(name: string, input: string) {
  return { [`${name}.tf`]: `resource "terraform_data" "${name}" {\n  input = ${input}\n}\n` }
}

export function under(path: string, files: Record<string, string>) {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${path}/${name}`, text]))
}

export function findingsOf({ report }: { report: { roots: { findings: Record<string, string>[] }[] } }) {
  return report.roots.flatMap(({ findings }) =>
    findings.filter(({ severity }) => severity !== 'notice').map(({ rule, address }) => `${rule} ${address}`.trim()),
  )
}
