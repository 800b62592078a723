import { beforeAll, expect, test } from '@jest/globals'
import type { Page } from 'playwright-core'
import { startBrowser } from '../../support/browser.js'
import { scratchDir } from '../../support/cleanup.js'
import { exampleEstate, withText } from '../../support/example-estate.js'
import { Folder } from '../../support/folder.js'
import { runCli } from '../../support/run.js'
import { describeWithTools } from '../../support/with-tools.js'

const { report, shop, api } = exampleEstate()

async function pageOf(saved: unknown) {
  const folder = new Folder(scratchDir()).write({ 'scan.json': JSON.stringify(saved) })
  const { stdout } = await runCli(['inventory', '--reports=scan.json', `--now=${report.now}`, '--format=html'], {
    cwd: folder.dir,
  })
  return folder.write({ 'page.html': stdout }).path('page.html')
}

const namesOn = async (page: Page) =>
  (await page.locator('.row button').allTextContents()).map((text) => text.split('.')[0])

describeWithTools(
  "the inventory's page in Chromium",
  () => {
    let browser: Awaited<ReturnType<typeof startBrowser>>
    let file: string
    beforeAll(async () => ([browser, file] = await Promise.all([startBrowser(), pageOf(report)])))

    test('is searched, sorted, filtered and opened by keyboard alone, and asks for nothing', async () => {
      const { page, trouble } = await browser.open(file)
      const { keyboard } = page
      async function tabTo(text: string, key = 'Tab') {
        const focused = () =>
          page.evaluate(() => document.activeElement.matches('button') && document.activeElement.textContent)
        for (let presses = 0; !String(await focused()).startsWith(text); presses++) {
          expect(presses).toBeLessThan(30)
          await keyboard.press(key)
        }
        await keyboard.press('Enter')
      }
      expect(await namesOn(page)).toEqual(['legacy', 'shop', 'ledger', 'api', 'pay', '*', 'Internal Root CA'])

      await keyboard.press('/')
      const colons = api.fingerprint.toUpperCase().replace(/..(?!$)/g, '$&:')
      for (const [words, found] of [
        ['PAYMENTS listener', 'pay'],
        ['img.cdn.example.com', '*'],
        [colons, 'api'],
      ]) {
        await keyboard.insertText(words)
        expect(await namesOn(page)).toEqual([found])
        await keyboard.press('Escape')
      }

      await tabTo('Lifetime')
      await keyboard.press('Space')
      expect((await namesOn(page)).slice(0, 3)).toEqual(['Internal Root CA', 'legacy', 'pay'])

      await tabTo('shop')
      const listener = page.locator('.path li:has(> span:has-text("aws_acm_certificate.shop")) li')
      expect(await listener.allTextContents()).toEqual(['usesaws_lb_listener.shopprod/edge'])
      expect(await page.locator('.details').textContent()).toContain(shop.fingerprint)

      await tabTo('47 days', 'Shift+Tab')
      expect(await namesOn(page)).toEqual(['legacy', 'pay', 'api'])
      expect(await page.locator('.advice').last().textContent()).toContain('Set min_days_remaining = 16.')
      expect(trouble).toEqual([])
    })

    test('draws a renewal window where its dates are', async () => {
      const { page } = await browser.open(file)
      const row = page.locator('.row', { hasText: 'shop.example.com' })
      const [window, now, february] = await Promise.all(
        ['.window', '.now', '.tick'].map((part) => row.locator(part).first().boundingBox()),
      )
      const daysToFebruary = (Date.parse('2027-02-01') - Date.parse(report.now)) / 86_400_000
      const dayAt = (x: number) => ((x - now.x) / (february.x - now.x)) * daysToFebruary
      expect(dayAt(window.x)).toBeCloseTo(22.5 - 31, 0)
      expect(dayAt(window.x + window.width)).toBeCloseTo(22.5, 0)
    })

    test.each(['light', 'dark'] as const)('is legible in %s', async (colorScheme) => {
      const { page } = await browser.open(file, { colorScheme })
      const [background, ...texts] = await page.evaluate(() => [
        getComputedStyle(document.body).backgroundColor,
        ...Array.from(document.querySelectorAll('h1, th, td, small, b, span'), (one) => getComputedStyle(one).color),
      ])
      const luminance = (colour: string) =>
        [0.2126, 0.7152, 0.0722].reduce(
          (sum, weight, at) => sum + weight * ((colour.match(/\d+/g)[at] / 255 + 0.055) / 1.055) ** 2.4,
          0.05,
        )
      expect(luminance(background) > 0.5).toBe(colorScheme === 'light')
      for (const colour of new Set(texts)) {
        const ratio = luminance(colour) / luminance(background)
        expect(Math.max(ratio, 1 / ratio)).toBeGreaterThan(4.5)
      }
    })

    test("shows other people's text as text, and a root that could not be read", async () => {
      const text = '</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>"\'&amp;$&'
      const { page, trouble } = await browser.open(await pageOf(withText(report, text)))
      await page.locator('.row button').first().click()
      expect(await page.locator('.row button').first().textContent()).toBe(`${text} +1`)
      expect(await page.getByRole('alert').textContent()).toContain(`The root ${text} could not be read.`)
      expect([await page.locator('img').count(), trouble]).toEqual([0, []])
    })

    test('shows a long list a part at a time, and searches all of it', async () => {
      const [root] = report.roots
      const certificates = Array.from({ length: 150 }, (_, at) => ({
        ...root.certificates[0],
        address: `a.n${at}`,
        names: [`h${at}.example.com`],
        fingerprint: `f${at}`,
      }))
      const { page } = await browser.open(await pageOf({ ...report, roots: [{ ...root, certificates }] }))
      expect(await namesOn(page)).toHaveLength(100)
      await page.getByRole('searchbox').fill('h99.')
      expect(await namesOn(page)).toEqual(['h99'])
      await page.getByRole('searchbox').clear()
      await page.getByRole('button', { name: 'Show more' }).click()
      expect(new Set(await namesOn(page)).size).toBe(150)
    })
  },
  ['chromium'],
)
