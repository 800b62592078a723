// Node.js aborts when its heap is full, with no error to catch and so no report. Large work asks first.
import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { badInput } from './errors.js'
import { MIB } from './limits.js'

/** V8 gives up somewhat before the heap is full. */
const USABLE = 0.85

/** Refuses work that needs about this many more bytes, if the heap has no room for them. */
export function needMemory(bytes: number, what: string): void {
  if (bytes < MIB) return
  const needed = (): number => getHeapStatistics().used_heap_size + bytes
  const limit = USABLE * heapLimit()
  if (needed() <= limit) return
  collectGarbage()
  if (needed() <= limit) return
  throw badInput(
    `${what} is too large for the memory that Node.js may use.`,
    `Set NODE_OPTIONS=--max-old-space-size=${Math.ceil((4 * needed()) / MIB) + 256}, or split the root.`,
  )
}

/** V8's own figure includes the space for young objects, which on Node.js 24 may be most of a small heap. */
function heapLimit(): number {
  const flags = [process.env.NODE_OPTIONS ?? '', ...process.execArgv].join(' ')
  const set = [...flags.matchAll(/--max[-_]old[-_]space[-_]size[= ](\d+)/g)].at(-1)?.[1]
  return Number(set) * MIB || getHeapStatistics().heap_size_limit
}

function collectGarbage(): void {
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc') as () => void
  collect()
}
