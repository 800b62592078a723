import { readdirSync, rmSync } from 'node:fs'
import { expect, test } from '@jest/globals'
import { describeWithTools } from '../../support/with-tools.js'
import { LEAF } from './hcl.js'
import { data, findingsOf, startTeam, under } from './team.js'

const REVIEWED = { 'require-reviewed-plan': true }
const KEYED = { ...REVIEWED, 'plan-key': 'correct horse battery staple' }

describeWithTools('with `require-reviewed-plan`', () => {
  test('what several pull requests showed is applied once, however they were merged, and nothing else', async () => {
    const files = { ...data('a', '"1"'), ...data('b', '"1"'), ...data('c', '"1"'), ...data('clock', 'timestamp()') }
    const { github, repository, propose, gate, deploy, applied } = await startTeam(files, ['.'], REVIEWED)
    const pulls = [propose(data('a', '"2"')), propose(data('b', '"2"')), propose(data('c', '"0"'), data('c', '"2"'))]
    for (const { number } of pulls) await gate(number)
    expect(pulls[0].comments).toMatchObject([{ body: expect.stringContaining('update `terraform_data.a`: `input`') }])
    github.merge(1)
    github.merge(2, { squash: true })
    github.merge(3, { rebase: true })
    github.commit('main', data('pushed', '"1"'))

    const blocked = await deploy()
    expect([blocked.status, ...findingsOf(blocked)]).toEqual([1, 'plan-changed terraform_data.pushed'])
    expect(applied()).toMatchObject({ a: '1', b: '1', c: '1' })
    github.commit('main', { 'pushed.tf': null })
    expect((await deploy()).status).toBe(0)
    expect(applied()).toMatchObject({ a: '2', b: '2', c: '2' })

    // The same path as a review that has been applied.
    github.commit('main', data('a', '"3"'))
    expect(findingsOf(await deploy())).toEqual(['plan-changed terraform_data.a'])
    expect((await deploy({ 'break-glass': 'An outage' })).status).toBe(0)
    expect(applied().a).toBe('3')
    expect(repository.git('status', '--porcelain')).toBe('')
  })

  test('a key covers values, and a renewal in between is no difference', async () => {
    const files = {
      'leaf.tf': `${LEAF}\nvariable "secret" {\n  sensitive = true\n}\n`,
      'terraform.tfvars': 'secret = "the-first-secret"\n',
      ...data('served', '{ pem = tls_self_signed_cert.web.cert_pem, port = 443, time = plantimestamp() }'),
      ...data('app', 'var.secret'),
    }
    const { github, propose, gate, deploy, applied } = await startTeam(files, ['.'], KEYED)
    const pull = propose({
      'terraform.tfvars': 'secret = "the-second-secret"\n',
      ...data('copy', 'sha256(tls_self_signed_cert.web.cert_pem)'),
      ...data('later', '"${terraform_data.copy.id}-one"'),
    })
    const { published } = await gate(pull.number)
    expect(published.replace(/::add-mask::.*/g, '')).not.toMatch(/-secret|correct horse/)
    const old = applied().served.pem
    expect((await deploy({ command: 'renew', certificates: 'tls_self_signed_cert.web' })).status).toBe(0)
    expect(applied().served.pem).not.toBe(old)
    const merged = github.merge(pull.number)

    github.commit('main', {
      'terraform.tfvars': 'secret = "a-third-secret"\n',
      ...data('later', '"${terraform_data.copy.id}-two"'),
    })
    expect(findingsOf(await deploy())).toEqual(['plan-changed terraform_data.app', 'plan-changed terraform_data.later'])
    github.git('update-ref', 'refs/heads/main', merged)
    const otherKey = await deploy({ 'plan-key': 'not the key of the gate' })
    expect(otherKey.report.roots[0].findings[0].message).toContain('another `plan-key`')
    expect(findingsOf(await deploy())).toEqual([])
    expect(applied()).toMatchObject({ app: 'the-second-secret', later: expect.stringMatching(/-one$/) })
  })

  test('a digest counts only for its own pull request and last commit, and from our own author', async () => {
    const { github, propose, gate, deploy, applied } = await startTeam(data('a', '"1"'), ['.'], REVIEWED)
    const first = propose(data('a', '"2"'))
    await gate(first.number)
    const [{ body, author }] = first.comments
    github.commit(first.head, data('a', '"3"'))
    github.merge(first.number)
    const second = propose({ 'README.md': 'Unchecked\n' })
    github.addComment(second.number, body, author)
    github.merge(second.number)
    const third = propose({ 'README.md': 'Checked\n' })
    await gate(third.number)
    third.comments[0].author = 'stranger'
    github.merge(third.number)

    const [{ message }] = (await deploy()).report.roots[0].findings
    expect(message).toMatch(
      /3 showed no change.*2 has only the recorded plan of another.*1 was merged before its last commit/,
    )
    github.permissions['pull-requests'] = 'none'
    expect((await deploy()).report.roots[0].findings[0].fix).toContain('Add `pull-requests: write`')
    expect(applied()).toEqual({ a: '1' })
  })

  test('a direct push or an unchecked pull request cannot pass for a change that is in every plan', async () => {
    const files = {
      'root/page.tpl': 'deny ${time}',
      ...under('root', data('page', 'templatefile("page.tpl", { time = timestamp() })')),
      '.github/certgate.yml': 'roots: [{ path: root }]\n',
    }
    const { github, propose, gate, deploy, applied } = await startTeam(files, ['root'], KEYED)
    github.commit('main', { 'README.md': 'Pushed\n' })
    expect(findingsOf(await deploy())).toEqual([])

    const early = propose({ 'README.md': 'Checked before the push\n' })
    await gate(early.number)
    const pushed = github.commit('main', { 'root/page.tpl': 'allow ${time}' })
    github.merge(early.number)
    expect((await deploy()).report.roots[0].findings[0].message).toContain(`${pushed.slice(0, 7)} changed this root`)
    expect(applied('root').page).toMatch(/^deny/)

    const late = propose({ 'README.md': 'Checked after it\n' })
    await gate(late.number)
    github.merge(late.number)
    await deploy()
    expect(applied('root').page).toMatch(/^allow/)

    github.commit('main', { 'root/page.tpl': 'urgent ${time}' })
    await deploy({ 'break-glass': 'An outage' })
    expect(findingsOf(await deploy())).toEqual([])
    expect(applied('root').page).toMatch(/^urgent/)

    github.merge(propose({ 'README.md': 'Never checked, and in no root\n' }).number)
    expect(findingsOf(await deploy())).toEqual([])
    const unchecked = github.merge(propose({ 'root/page.tpl': 'unchecked ${time}' }).number)
    expect((await deploy()).report.roots[0].findings[0].message).toContain(`${unchecked.slice(0, 7)} changed this root`)
    expect(applied('root').page).toMatch(/^urgent/)
  })

  test('each state of one folder has its own review, which a re-run for an older commit leaves alone', async () => {
    const files = { 'backend.tf': 'terraform {\n  backend "local" {}\n}\n' }
    const { github, repository, propose, gate, deploy } = await startTeam(files, [], REVIEWED)
    const on = (name: string) => ({ 'backend-config': `path=${name}.tfstate`, 'comment-key': name })
    const pull = propose(data('a', '"1"'))
    const older = structuredClone(github.pullRequestEvent(pull.number))
    github.commit(pull.head, data('b', '"1"'))
    for (const name of ['staging', 'prod']) {
      rmSync(`${repository.dir}/.terraform`, { recursive: true, force: true })
      await gate(pull.number, on(name))
    }
    const bodies = pull.comments.map(({ body }) => body)
    await gate(pull.number, on('prod'), { event: older, env: { GITHUB_RUN_ATTEMPT: '2' } })
    expect(pull.comments.map(({ body }) => body)).toEqual(bodies)
    github.merge(pull.number)

    for (const name of ['staging', 'prod', 'unplanned']) {
      rmSync(`${repository.dir}/.terraform`, { recursive: true, force: true })
      await deploy(on(name))
    }
    const states = readdirSync(repository.dir).filter((name) => name.endsWith('.tfstate'))
    expect(states.filter((name) => repository.read(name).includes('terraform_data'))).toEqual([
      'prod.tfstate',
      'staging.tfstate',
    ])
  })

  test('a value that an earlier root wrote in this run, or that is new in every plan, is no difference', async () => {
    const edge = (suffix: string) => ({
      ...data('address', `"\${data.terraform_remote_state.net.outputs.name}-${suffix}"`),
      ...data('follows', 'terraform_data.address.output'),
      ...data('token', 'data.external.token.result.value'),
      'reads.tf': `
data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "../net/terraform.tfstate" }
}
data "external" "token" {
  program = ["sh", "-c", "printf '{\\"value\\":\\"%s\\"}' $$"]
}
`,
    })
    const net = (name: string) => ({ 'net/main.tf': `output "name" {\n  value = "${name}"\n}\n` })
    const files = {
      '.github/certgate.yml': 'roots: [{ path: net }, { path: edge }]\n',
      ...net('blue'),
      ...under('edge', edge('a')),
    }
    const { github, propose, gate, deploy, applied } = await startTeam(files, ['net', 'edge'], KEYED)
    await gate(propose(net('green')).number)
    github.merge(1)
    expect(findingsOf(await deploy())).toEqual([])
    expect(applied('edge')).toMatchObject({ address: 'green-a', follows: 'green-a' })

    await gate(propose(net('grey')).number)
    github.merge(2)
    for (const path of ['net', 'edge']) await deploy({ 'working-directory': path })
    expect(applied('edge').address).toBe('grey-a')

    await gate(propose(net('red')).number)
    github.merge(3)
    github.commit('main', under('edge', edge('unreviewed')))
    expect(findingsOf(await deploy())).toContain('plan-changed terraform_data.address')
    expect(applied('edge').address).toBe('grey-a')
  })
})
