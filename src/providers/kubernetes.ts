import { CREATE_FIRST } from './advice.js'
import type { Provider, ResourceType } from './types.js'

const secret = {
  types: ['kubernetes_secret_v1', 'kubernetes_secret'],
  role: 'store',
  serves: true,
  asFiles: true,
  uniqueName: ['metadata.name', 'metadata.namespace'],
  overlap: {
    advice: 'Drop `immutable`, so that it updates in place, or use `generate_name` with `create_before_destroy`.',
    hcl: ({ name }) => `metadata {\n  generate_name = "${name}-"\n}\n\n${CREATE_FIRST}`,
  },
} satisfies Partial<ResourceType>

export const kubernetes: Provider = {
  name: 'kubernetes',
  resources: [
    {
      ...secret,
      kind: { label: 'kubernetes.io/tls', when: (values) => values.type === 'kubernetes.io/tls' },
      input: ['data.tls\\.crt', 'binary_data.tls\\.crt', 'data_wo', 'binary_data_wo'],
      key: ['data.tls\\.key', 'binary_data.tls\\.key'],
      needsKey: 'beside',
      revision: ['data_wo_revision', 'binary_data_wo_revision'],
    },
    { ...secret, kind: { label: 'any other type', when: () => true }, optional: true, input: ['data', 'binary_data'] },
  ],
}
