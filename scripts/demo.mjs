// Releases examples/issuer-outage while its CA is down: once with a plain apply, and once with certgate.
// It needs no node_modules, account or token.
//
//   npm run demo
//   npm run demo -- --record    also saves the plans that it shows where there is no Terraform
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { runLive } from './demo/live.mjs'
import { showRecorded } from './demo/recorded.mjs'
import { initializedRoot } from './demo/root.mjs'

const args = process.argv.slice(2)
const records = args.includes('--record')
if (args.some((arg) => arg !== '--record')) fail('Usage: npm run demo [-- --record]')

function fail(message) {
  console.error(message)
  process.exit(1)
}

const scratch = mkdtempSync(join(tmpdir(), 'certgate-demo-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))
process.on('SIGINT', () => process.exit(130))

try {
  const root = initializedRoot(join(scratch, 'root'))
  if (root) runLive(root, records)
  else if (records) fail('Recording needs a Terraform that can install the tls and local providers.')
  else showRecorded(scratch)
} catch (error) {
  fail(error.message)
}
