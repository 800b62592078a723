import type { Provider, ResourceType } from './types.js'

const file = {
  role: 'store',
  serves: true,
  optional: true,
  onRunner: true,
  asFiles: true,
  uniqueName: ['filename'],
  overlap: {
    advice:
      'Reload whatever reads the file after the apply, not during it: a file is always missing for a moment while it is rewritten. Do not add `create_before_destroy` to the file: with a fixed `filename`, ' +
      'that deletes the new file.',
  },
} satisfies Partial<ResourceType>

export const local: Provider = {
  name: 'local',
  resources: [
    { ...file, types: ['local_file'], input: ['content', 'content_base64', 'sensitive_content'] },
    { ...file, types: ['local_sensitive_file'], input: ['content', 'content_base64'] },
  ],
}
