import type { Provider } from './types.js'

export const local: Provider = {
  name: 'local',
  resources: [
    {
      types: ['local_file', 'local_sensitive_file'],
      role: 'store',
      serves: true,
      optional: true,
      input: ['content', 'content_base64', 'sensitive_content'],
      uniqueName: ['filename'],
      overlap: {
        advice:
          'With a fixed `filename`, `create_before_destroy` deletes the new file. Leave it out, and let certgate ' +
          '`renew` issue first: the file is then missing only while it is rewritten.',
      },
    },
  ],
}
