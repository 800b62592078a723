// Takes the README's pictures of the inventory's page, from dist/. Usage: npx tsx scripts/inventory-picture.ts
import { join } from 'node:path'
import { startBrowser } from '../__tests__/support/browser.js'
import { cleanUp, scratchDir } from '../__tests__/support/cleanup.js'
import { exampleEstate } from '../__tests__/support/example-estate.js'
import { Folder } from '../__tests__/support/folder.js'
import { runCli } from '../__tests__/support/run.js'
import { PROJECT_ROOT } from '../__tests__/support/tools.js'

try {
  const { report } = exampleEstate()
  const folder = new Folder(scratchDir()).write({ 'scan.json': JSON.stringify(report) })
  const flags = ['--reports=scan.json', `--now=${report.now}`, '--inventory-file=page.html']
  console.log((await runCli(['inventory', ...flags], { cwd: folder.dir })).stdout)
  const browser = await startBrowser()
  for (const colorScheme of ['light', 'dark'] as const) {
    const { page } = await browser.open(folder.path('page.html'), { colorScheme })
    await page.getByRole('button', { name: 'shop.example.com' }).click()
    await page.mouse.move(0, 0)
    await page.screenshot({ path: join(PROJECT_ROOT, `docs/images/inventory-${colorScheme}.png`), fullPage: true })
  }
} finally {
  await cleanUp()
}
