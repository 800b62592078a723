// An esbuild plugin. Most runs use none of these modules, and loading them all takes as long as judging a large plan.
// Each is loaded when one of its exports is first read, or its class first used. A package is kept as text until then, since V8 would
// otherwise parse it at every start.
import { isBuiltin } from 'node:module'

const LATE = /^(?:node:(?:tls|net|zlib|child_process|readline)|@actions\/github|node-forge|yaml|cli-table3)$/

function asTemplate(code) {
  return `\`${code.replace(/\\|`|\$\{/g, '\\$&')}\``
}

/** `bundlePackage` gives the CommonJS code of a package with all that it needs. */
export function loadLate(bundlePackage) {
  async function loaderOf(name) {
    if (isBuiltin(name)) return `require('${name}')`
    const compiled = `require('node:vm').compileFunction(${asTemplate(await bundlePackage(name))}, ['module', 'exports', 'require'], { filename: '${name}' })`
    return `{ const own = { exports: {} }; ${compiled}(own, own.exports, require('node:module').createRequire(__filename)); return own.exports }`
  }

  async function contentsOf(name) {
    const whole = await import(name)
    const start = `let loaded\nconst load = () => ${await loaderOf(name)}\n`
    if (typeof whole.default === 'function') {
      return `${start}module.exports = function (...given) { return new (loaded ??= load())(...given) }`
    }
    // A list of the exports would depend on the Node.js that builds. esbuild copies a module's own properties, and keeps its prototype.
    return `${start}module.exports = Object.create(
      new Proxy({}, { get: (_, name) => (name === '__esModule' ? undefined : (loaded ??= load())[name]) })
    )`
  }

  return {
    name: 'load-late',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: LATE }, ({ path, importer, namespace }) =>
        namespace === 'file' && !importer.includes('node_modules') ? { path, namespace: 'late' } : undefined,
      )
      onLoad({ filter: /.*/, namespace: 'late' }, async ({ path }) => ({ contents: await contentsOf(path) }))
    },
  }
}
