import { readFileSync } from 'node:fs'
import * as v from 'valibot'

/** What started the workflow. Outside one, everything is undefined. */
export interface WorkflowEvent {
  name?: string
  pullRequest?: number
  /** Of the pull request or merge group. */
  baseSha?: string
  headSha?: string
  /** Tells this step from the others that may comment. */
  step: string
}

const commit = v.object({ sha: v.string() })
const payloadSchema = v.object({
  pull_request: v.optional(v.object({ number: v.number(), base: v.optional(commit), head: v.optional(commit) })),
  merge_group: v.optional(v.object({ base_sha: v.string(), head_sha: v.string() })),
})

export function readEvent(): WorkflowEvent {
  const { GITHUB_EVENT_NAME, GITHUB_EVENT_PATH, GITHUB_WORKFLOW, GITHUB_JOB, GITHUB_ACTION } = process.env
  const { pull_request, merge_group } = v.parse(
    payloadSchema,
    GITHUB_EVENT_PATH ? JSON.parse(readFileSync(GITHUB_EVENT_PATH, 'utf8')) : {},
  )
  return {
    name: GITHUB_EVENT_NAME,
    pullRequest: pull_request?.number,
    baseSha: pull_request?.base?.sha ?? merge_group?.base_sha,
    headSha: pull_request?.head?.sha ?? merge_group?.head_sha,
    step: [GITHUB_WORKFLOW, GITHUB_JOB, GITHUB_ACTION].join('/'),
  }
}
