// In the bundles, scripts/build.mjs replaces this module with one that has the two files inline.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'

const require = createRequire(import.meta.url)

export const runtime: Uint8Array = readFileSync(require.resolve('web-tree-sitter/web-tree-sitter.wasm'))
export const grammar: Uint8Array = readFileSync(
  require.resolve('@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm'),
)
