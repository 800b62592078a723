import { setFlagsFromString } from 'node:v8'

// V8 prints an error for a flag that it does not know, so only the tested versions of Node.js are listed.
const PATIENT: Record<string, string[] | undefined> = {
  20: ['--interrupt-budget=2000000'],
  24: ['--invocation-count-for-maglev=20000', '--invocation-count-for-turbofan=100000'],
}

/** Has V8 optimise only what runs very often. By default a third of a run's CPU goes on code that it never gets to use. */
export function optimiseLess(): void {
  for (const flag of PATIENT[Number.parseInt(process.versions.node)] ?? []) setFlagsFromString(flag)
}
