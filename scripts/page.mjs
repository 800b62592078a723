// An esbuild plugin: the module `certgate:page`, which has the inventory's page from src/page/ as three texts.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const inPage = (name) => fileURLToPath(new URL(`../src/page/${name}`, import.meta.url))

async function minified(name) {
  const { outputFiles } = await build({ entryPoints: [inPage(name)], bundle: true, minify: true, write: false })
  return outputFiles[0].text
}

export const page = {
  name: 'page',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^certgate:page$/ }, ({ path }) => ({ path, namespace: 'page' }))
    onLoad({ filter: /.*/, namespace: 'page' }, async () => {
      const [script, style] = await Promise.all(['main.ts', 'page.css'].map(minified))
      const markup = readFileSync(inPage('body.html'), 'utf8')
      return { contents: JSON.stringify({ markup, script, style }), loader: 'json' }
    })
  },
}
