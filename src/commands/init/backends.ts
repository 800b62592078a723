// What `init` knows of each type of backend.
import type { SettingsFile } from './settings-files.js'

type Settings = Pick<SettingsFile, 'values'>

/** `cloud` is a type too. */
export interface Backend extends Settings {
  type: string
  readsVariables: boolean
}

const REQUIRED: Record<string, string[] | undefined> = {
  s3: ['bucket', 'key'],
  gcs: ['bucket'],
  azurerm: ['storage_account_name', 'container_name', 'key'],
  http: ['address'],
  consul: ['path'],
  pg: ['conn_str'],
  kubernetes: ['secret_suffix'],
  oss: ['bucket'],
  cos: ['bucket'],
  remote: ['organization', 'workspaces'],
  cloud: ['organization', 'workspaces'],
}

const OPTIONAL: Record<string, string[] | undefined> = {
  local: ['path', 'workspace_dir'],
  gcs: ['prefix'],
  pg: ['schema_name'],
  oss: ['prefix', 'key'],
  cos: ['prefix', 'key'],
}

const STATE_NAMES = ['key', 'prefix', 'path', 'address', 'secret_suffix', 'schema_name', 'workspaces']

/** Whether it tells one state from another in the same store. */
export function namesState({ values }: Settings): boolean {
  return STATE_NAMES.some((name) => values.has(name))
}

/** Whether it says where a backend of this type keeps its state. */
export function locatesState({ type }: Backend, { values }: Settings): boolean {
  return [...(REQUIRED[type] ?? []), ...(OPTIONAL[type] ?? [])].some((name) => values.has(name))
}

export function lackedSettings(backend: Backend | undefined, files: readonly Settings[]): string[] {
  if (!backend) return []
  return (REQUIRED[backend.type] ?? []).filter((name) => ![backend, ...files].some(({ values }) => values.has(name)))
}
