import { availableParallelism } from 'node:os'

/** In `__tests__/e2e/`: the clouds and the longest stories. `npm run test:slow` runs these, and `npm test` the rest. */
export const SLOW = [
  'clouds/',
  'runbook/',
  'search/',
  'estate/forty-roots',
  'estate/nginx',
  'estate/renew',
  'rollout/interruption',
  'rollout/issuer-outage',
  'rollout/timer',
  'rollout/unfinished',
  'rollout/vault-renewal',
  'workflows/story',
]

export default {
  testEnvironment: 'node',
  roots: ['<rootDir>/__tests__', '<rootDir>/src'],
  testMatch: ['<rootDir>/__tests__/**/*.test.ts'],
  testPathIgnorePatterns: SLOW.map((path) => `<rootDir>/__tests__/e2e/${path}`),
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
