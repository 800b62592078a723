import { inventoryCsv } from './csv.js'
import { inventoryHtml } from './html.js'
import { inventoryJson } from './json.js'
import { inventoryMarkdown } from './markdown.js'
import { inventoryMetrics } from './prometheus.js'
import { inventoryText } from './text.js'
import type { Inventory } from './types.js'

export interface Format {
  name: string
  /** Of a file in this format. */
  extension: string
  render: (inventory: Inventory) => string
}

export const INVENTORY_FORMATS: readonly Format[] = [
  { name: 'text', extension: '.txt', render: inventoryText },
  { name: 'json', extension: '.json', render: inventoryJson },
  { name: 'markdown', extension: '.md', render: inventoryMarkdown },
  { name: 'csv', extension: '.csv', render: inventoryCsv },
  { name: 'html', extension: '.html', render: inventoryHtml },
  { name: 'prometheus', extension: '.prom', render: inventoryMetrics },
]
