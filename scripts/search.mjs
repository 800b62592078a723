// Runs the search for breaches with only loopback, on dist/ as it is.
import { fileURLToPath } from 'node:url'
import { runNodeOnLoopback } from './loopback-only.mjs'

const MAIN = fileURLToPath(new URL('../__tests__/e2e/search/main.ts', import.meta.url))

process.exitCode = runNodeOnLoopback(['--import', 'tsx', MAIN, ...process.argv.slice(2)])
