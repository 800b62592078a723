import * as v from 'valibot'
import { badInput } from '../base/errors.js'
import { code } from '../base/text.js'
import { choice, flag, instant, text, wholeNumber } from './scalars.js'
import { sharedSettings } from './schema.js'

export const COMMANDS = ['scan', 'plan', 'apply', 'renew', 'discover', 'report'] as const
export type Command = (typeof COMMANDS)[number]

// One item a line, since addresses contain commas.
const lines = v.optional(
  v.pipe(
    v.string(),
    v.transform((value) =>
      value
        .split(/[\r\n]+/)
        .map((line) => line.trim())
        .filter(Boolean),
    ),
  ),
  '',
)

const optionsSchema = v.object({
  command: v.optional(choice(COMMANDS), 'scan'),
  'working-directory': lines,
  workspace: v.optional(text),
  environment: v.optional(text),
  'var-file': lines,
  'backend-config': lines,
  'config-file': v.optional(text),
  token: v.optional(text),
  tool: v.optional(text),
  'plan-json': v.optional(text),
  estate: v.optional(text),
  ...sharedSettings,
  certificates: lines,
  'fail-on': v.optional(choice(['block', 'warn', 'never']), 'block'),
  'break-glass': v.optional(
    v.pipe(
      text,
      v.check((reason) => !/^(?:true|false|yes|no|0|1)$/i.test(reason), 'must be a reason in words, or empty'),
    ),
  ),
  now: v.optional(instant),
  'dry-run': v.optional(flag, false),
  parallel: v.optional(wholeNumber(1, 64), 4),
  'comment-key': v.optional(text),
  'report-file': v.optional(text),
  'changed-only': v.optional(flag, false),
  'max-jobs': v.optional(wholeNumber(1, 256), 256),
  matrix: v.optional(text),
  reports: lines,
})

export type Options = v.InferOutput<typeof optionsSchema>
export type OptionName = keyof Options

export const OPTION_NAMES = Object.keys(optionsSchema.entries) as OptionName[]

/** Inputs that would be silently ignored by any other command, with harm. */
const ONLY_FOR: Partial<Record<OptionName, readonly Command[]>> = {
  now: ['scan', 'plan', 'discover', 'report'],
  'plan-json': ['scan', 'plan'],
  certificates: ['renew'],
  'break-glass': ['apply', 'renew'],
}

/** Takes inputs or flags as text. An empty one counts as not given, as the runner makes no difference. */
export function parseOptions(given: Partial<Record<OptionName, string>>): Options {
  const present = Object.fromEntries(Object.entries(given).filter(([, value]) => value.trim() !== ''))
  const result = v.safeParse(optionsSchema, present)
  if (!result.success) {
    const [issue] = result.issues
    throw badInput(
      `${code(v.getDotPath(issue) ?? 'An input')} ${issue.message}.`,
      'Correct the input, or leave it out.',
    )
  }
  const { command } = result.output
  for (const [name, commands] of Object.entries(ONLY_FOR)) {
    if (name in present && !commands.includes(command)) {
      throw badInput(`\`${command}\` refuses \`${name}\`, which is only for ${commands.join(', ')}.`, 'Leave it out.')
    }
  }
  return result.output
}
