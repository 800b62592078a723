import { availableParallelism } from 'node:os'

export default {
  testEnvironment: 'node',
  roots: ['<rootDir>/__tests__', '<rootDir>/src'],
  testMatch: ['<rootDir>/__tests__/**/*.test.ts'],
  // jest.clouds.config.js runs these.
  testPathIgnorePatterns: ['<rootDir>/__tests__/e2e/clouds/'],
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
