// Runs jest with only loopback. That proves that no test needs the network, and is the only place where tests start
// `act` or a cloud provider.
import { fileURLToPath } from 'node:url'
import { runNodeOnLoopback } from './loopback-only.mjs'

const JEST = fileURLToPath(new URL('../node_modules/jest/bin/jest.js', import.meta.url))

process.exitCode = runNodeOnLoopback(['--experimental-vm-modules', '--no-warnings', JEST, ...process.argv.slice(2)])
