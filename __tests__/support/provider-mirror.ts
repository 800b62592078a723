// A provider mirror over HTTPS, which counts downloads. It has the tls provider only.
import { createHash } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { makeCa, makeCertificate } from './certificates.js'
import { scratchDir } from './cleanup.js'
import { Folder } from './folder.js'
import { tryGit } from './git.js'
import { LOOPBACK, listen } from './loopback.js'
import { tools } from './tools.js'

const PROVIDER = 'registry.terraform.io/hashicorp/tls'
const VERSION = '4.3.0'

/** git is the one maker of zip files that every checkout has. */
function zipOf(folder: string) {
  const store = scratchDir()
  const git = (...args: string[]) => tryGit(store, ['-c', 'core.compression=0', ...args]).stdout
  git('init', '--quiet')
  git('--work-tree', folder, 'add', '--all')
  return git('archive', '--format=zip', '-0', git('write-tree').toString().trim())
}

export async function startProviderMirror() {
  const packages = join(tools.mirror, PROVIDER, VERSION)
  const [platform = ''] = readdirSync(packages)
  const zip = zipOf(join(packages, platform))
  const answers = new Map<string, string | Buffer>([
    [`/${PROVIDER}/index.json`, JSON.stringify({ versions: { [VERSION]: {} } })],
    [`/${PROVIDER}/${VERSION}.json`, JSON.stringify({ archives: { [platform]: { url: '/tls.zip' } } })],
    ['/tls.zip', zip],
  ])
  const ca = makeCa()
  const { pem, keyPem } = makeCertificate({ names: [LOOPBACK], issuer: ca })
  const mirror = { downloads: 0 }
  const server = createServer({ cert: pem, key: keyPem }, ({ url = '' }, response) => {
    if (url === '/tls.zip') mirror.downloads += 1
    response.writeHead(answers.has(url) ? 200 : 404, { 'content-type': 'application/json' }).end(answers.get(url))
  })
  const { port } = await listen(server)
  const files = new Folder(scratchDir()).write({
    'ca.pem': ca.pem,
    terraformrc: `provider_installation {\n  network_mirror {\n    url = "https://${LOOPBACK}:${port}/"\n  }\n}\n`,
  })
  const hashes = [`h1:${'A'.repeat(43)}=`, `zh:${createHash('sha256').update(zip).digest('hex')}`]
  return Object.assign(mirror, {
    env: { TF_CLI_CONFIG_FILE: files.path('terraformrc'), SSL_CERT_FILE: files.path('ca.pem') },
    /** As `init` writes it on another platform: it knows this platform's archive, but not its unpacked form. */
    foreignLockFile: `provider "${PROVIDER}" {\n  version = "${VERSION}"\n  hashes = ${JSON.stringify(hashes)}\n}\n`,
  })
}
