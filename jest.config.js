import { availableParallelism } from 'node:os'

// Paths in `__tests__/e2e/`. `npm test` runs what is in neither list.

/** `npm run test:slow`: the longest stories, and those with Kubernetes. */
export const SLOW = [
  'clouds/kubernetes',
  'clouds/s3-workspaces',
  'estate/forty-roots',
  'estate/half-deployed',
  'estate/nginx',
  'estate/renew',
  'estate/triggers',
  'pull-request/reviewed',
  'rollout/interruption',
  'rollout/issuer-outage',
  'rollout/provisioners',
  'rollout/timer',
  'rollout/unfinished',
  'rollout/vault-consumers',
  'rollout/vault-renewal',
  'rollout/write-only',
  'runbook/freeze',
  'runbook/leak',
  'runbook/revocation',
  'runbook/rotation',
  'search/sample',
  'terragrunt/',
  'workflows/story',
]

/** `npm run test:extra`: what does not fit into the half hour of `.ci/run`, and has a job of its own. */
export const EXTRA = [
  'clouds/acm-denied',
  'clouds/acm-dns',
  'clouds/acm-imported',
  'clouds/acm-private',
  'clouds/iam',
  'runbook/pairs',
  'search/past-breaches',
]

const config = {
  testEnvironment: 'node',
  roots: ['<rootDir>/__tests__', '<rootDir>/src'],
  testMatch: ['<rootDir>/__tests__/**/*.test.ts'],
  testPathIgnorePatterns: [...SLOW, ...EXTRA].map((path) => `<rootDir>/__tests__/e2e/${path}`),
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '\\.ts$': ['@swc/jest', { jsc: { parser: { syntax: 'typescript' }, target: 'es2022' } }] },
  setupFilesAfterEnv: ['<rootDir>/__tests__/support/setup.ts'],
  testSequencer: '<rootDir>/__tests__/support/sequencer.js',
  reporters: ['<rootDir>/__tests__/support/skip-reporter.js', 'default'],
  // Workers mostly wait: for Terraform, or for Octokit's pauses between writes.
  maxWorkers: availableParallelism() + 1,
  testTimeout: 240_000,
  slowTestThreshold: 60,
  coverageProvider: 'v8',
  collectCoverageFrom: ['src/**/*.ts'],
}

export function configFor(paths) {
  return {
    ...config,
    testMatch: paths.map((path) => `<rootDir>/__tests__/e2e/${path}${path.endsWith('/') ? '*' : ''}.test.ts`),
    testPathIgnorePatterns: [],
    // One more than usual, as the aws provider mostly waits.
    maxWorkers: config.maxWorkers + 1,
    testTimeout: 600_000,
  }
}

export default config
