// A stand-in for HCP Terraform on loopback, with one workspace. Its remote runs are real plans of what was uploaded.
import { createServer, type IncomingMessage } from 'node:http'
import { readFileSync } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { runChild } from './child.js'
import { scratchDir } from './cleanup.js'
import { Folder } from './folder.js'
import { LOOPBACK, listen } from './loopback.js'
import { tools } from './tools.js'

const HOST = 'localhost'
const TOKEN = 'stand-in-token'
const SETTINGS = `hostname = "${HOST}"\n    organization = "acme"\n    workspaces { name = "edge" }`

/** To be written as `hcp.tf`, which the stand-in leaves out of its runs. */
export const BLOCKS = {
  cloud: `terraform {\n  cloud {\n    ${SETTINGS}\n  }\n}\n`,
  remote: `terraform {\n  backend "remote" {\n    ${SETTINGS}\n  }\n}\n`,
}

interface Workspace {
  mode?: 'remote' | 'agent' | 'local'
  state?: string
  vcs?: boolean
  /** What the token may do. */
  access?: 'read' | 'plan' | 'admin'
}

function resource(type: string, id: string, attributes: object, links: Record<string, [string, string]> = {}) {
  const related = Object.entries(links).map(([name, [type, id]]) => [name, { data: { type, id } }])
  return { type, id, attributes, relationships: Object.fromEntries(related) }
}

export async function startHcp(given: Workspace = {}) {
  const workspace = { mode: 'remote', access: 'admin', ...given }
  const runs: { canBeApplied: boolean }[] = []
  /** Every request that is not a GET. */
  const writes: string[] = []
  let upload = { speculative: false, folder: new Folder(scratchDir()) }
  let planned = { status: 'pending', log: '', json: '' }

  async function plan(variables: { key: string; value: string }[] = []) {
    const { folder } = upload
    const values = variables.map(({ key, value }) => `${key} = ${value}\n`).join('')
    folder.write({ 'hcp.tf': null, 'terraform.tfstate': workspace.state ?? '', 'run.auto.tfvars': values })
    const terraform = (...args: string[]) => runChild(tools.terraform, args, { cwd: folder.dir })
    await terraform('init')
    const { status, stdout } = await terraform('plan', '-json', '-input=false', '-out=saved')
    const json = (await terraform('show', '-json', 'saved')).stdout
    planned = { status: status === 0 ? 'finished' : 'errored', log: stdout, json }
  }

  async function answer(method: string, { pathname: path, searchParams }: URL, body: Buffer) {
    const sent = () => JSON.parse(body.toString()).data.attributes
    const edge = resource(
      'workspaces',
      'ws-1',
      {
        name: 'edge',
        'execution-mode': workspace.mode,
        'terraform-version': 'latest',
        permissions: { 'can-queue-run': workspace.access !== 'read', 'can-queue-apply': workspace.access === 'admin' },
        ...(workspace.vcs && { 'vcs-repo': { identifier: 'acme/infrastructure' } }),
      },
      { organization: ['organizations', 'acme'] },
    )
    const version = resource('state-versions', 'sv-1', {
      'hosted-state-download-url': `${origin}/state`,
      'hosted-state-upload-url': `${origin}/state`,
      'hosted-json-state-upload-url': `${origin}/ignored`,
    })
    const thePlan = () =>
      resource('plans', 'plan-1', { status: planned.status, 'has-changes': true, 'log-read-url': `${origin}/log` })
    const theRun = () => {
      const status = planned.status === 'errored' ? 'errored' : 'planned_and_finished'
      const links = { plan: ['plans', 'plan-1'], workspace: ['workspaces', 'ws-1'] } as Parameters<typeof resource>[3]
      return { data: resource('runs', 'run-1', { status, actions: {} }, links), included: [thePlan(), edge] }
    }
    const configuration = resource('configuration-versions', 'cv-1', {
      status: 'uploaded',
      'upload-url': `${origin}/upload`,
    })

    switch (`${method} ${path.replace('/api/v2', '')}`) {
      case 'GET /ping':
      case 'PUT /ignored':
        return ''
      case 'GET /organizations/acme/entitlement-set':
        return { data: resource('entitlement-sets', 'org-1', { operations: true }) }
      case 'GET /organizations/acme/workspaces':
        return { data: [edge], meta: { pagination: { 'current-page': 1, 'total-pages': 1 } } }
      case 'GET /organizations/acme/workspaces/edge':
      case 'GET /workspaces/ws-1':
      case 'POST /workspaces/ws-1/actions/lock':
      case 'POST /workspaces/ws-1/actions/unlock':
        return { data: edge }
      case 'GET /workspaces/ws-1/vars':
      case 'GET /workspaces/ws-1/all-vars':
      case 'GET /runs/run-1/run-events':
        return { data: [] }
      case 'GET /workspaces/ws-1/current-state-version':
        return workspace.state === undefined ? undefined : { data: version }
      case 'POST /workspaces/ws-1/state-versions':
        if (sent().state) workspace.state = Buffer.from(sent().state, 'base64').toString()
        return { data: version }
      case 'GET /state-versions/sv-1':
        return { data: version }
      case 'GET /state':
        return workspace.state
      case 'PUT /state':
        workspace.state = body.toString()
        return ''
      case 'POST /workspaces/ws-1/configuration-versions':
        upload = { speculative: sent().speculative, folder: new Folder(scratchDir()) }
        return { data: configuration }
      case 'GET /configuration-versions/cv-1':
        return { data: configuration }
      case 'PUT /upload':
        await runChild('tar', ['-xzf', upload.folder.write({ archive: body }).path('archive'), '-C', upload.folder.dir])
        return ''
      case 'POST /runs':
        runs.push({ canBeApplied: !upload.speculative })
        await plan(sent().variables ?? [])
        return theRun()
      case 'GET /runs/run-1':
        return theRun()
      case 'GET /plans/plan-1':
        return { data: thePlan() }
      case 'GET /plans/plan-1/json-output':
        return workspace.access === 'admin' ? planned.json : undefined
      case 'GET /log': {
        const start = Number(searchParams.get('offset'))
        return Buffer.from(`\x02${planned.log}\x03`).subarray(start, start + Number(searchParams.get('limit')))
      }
    }
  }

  const server = createServer(async (request: IncomingMessage, response) => {
    const { method = 'GET', url = '' } = request
    if (method !== 'GET') writes.push(`${method} ${url}`)
    const result = await answer(method, new URL(url, origin), await buffer(request))
    response.writeHead(result === undefined ? 404 : 200, { 'TFP-API-Version': '2.6' })
    response.end(typeof result === 'object' && !Buffer.isBuffer(result) ? JSON.stringify(result) : result)
  })
  const origin = `http://${LOOPBACK}:${(await listen(server)).port}`
  const services = ['tfe.v2', 'tfe.v2.1'].map((name) => `"${name}" = "${origin}/api/v2/"`).join(', ')
  const config = `${readFileSync(tools.launchersConfig, 'utf8')}\nhost "${HOST}" {\n  services = { ${services} }\n}\n`
  const file = new Folder(scratchDir()).write({ terraformrc: config }).path('terraformrc')
  return { workspace, runs, writes, env: { TF_CLI_CONFIG_FILE: file, [`TF_TOKEN_${HOST}`]: TOKEN } }
}
