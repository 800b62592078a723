// What a provisioner's own text shows of the files that it reads and writes.
import type { Expression } from '../hcl/types.js'
import type { Inputs } from '../plan/inputs.js'

/** The arguments by which the built-in provisioners run or copy something. */
const ACTIONS = ['command', 'inline', 'script', 'scripts', 'source']
const READS_NOTHING = /^(?:echo|printf|printenv|date|touch|mkdir|sleep|test|true|false|exit)\b|^\[ /
/** Without flags or patterns, these cannot take a folder. */
const READS_WHAT_IT_NAMES = /^(?:cp|cat)(?: +[\w./>][\w./-]*)+$/
const WRITES = /(?:(?<![>2])>(?!>) *|\btee +(?!-))[\\"']*([\w./$-]+)/g
const NEXT_COMMAND = /[;&|\n`<]|\$\(/

/** Whether these provisioners can read a file that they do not name, as a script, a reload or the copy of a folder can. */
export function mayReadAnyFile({ expressions }: Inputs): boolean {
  return expressions.some(({ fields }) =>
    ACTIONS.some((name) => {
      const action = fields?.get(name)
      return action !== undefined && (name !== 'command' || !isPlain(action))
    }),
  )
}

function isPlain({ text, literals }: Expression): boolean {
  // The `$` stands for an interpolated value.
  const line = literals.join('$') + (text.endsWith('}"') ? '$' : '')
  const commands = line
    .replace(/>&\d/g, '')
    .split(NEXT_COMMAND)
    .map((one) => one.trim())
    .filter(Boolean)
  return commands.length > 0 && commands.every((one) => READS_NOTHING.test(one) || READS_WHAT_IT_NAMES.test(one))
}

/** The files whose whole content these provisioners write with `>` or `tee`, as far as their names are spelled out. */
export function pathsWrittenBy({ expressions }: Inputs): string[] {
  return expressions
    .flatMap(({ fields }) => ACTIONS.flatMap((name) => fields?.get(name)?.literals.join('$') ?? []))
    .flatMap((line) => Array.from(line.matchAll(WRITES), ([, path = '']) => path))
    .filter((path) => !path.startsWith('/dev/'))
}
