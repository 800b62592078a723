import { judgeText, type JudgeOptions } from './judge.js'
import type { Root } from './root.js'

/** Judges a plan that the real tool has just made. */
export async function judgeLive(root: Root, args: string[] = [], options: JudgeOptions = {}) {
  return judgeText(await root.planText(...args), options)
}
