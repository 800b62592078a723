import base, { SLOW } from './jest.config.js'

export default {
  ...base,
  testMatch: SLOW.map((path) => `<rootDir>/__tests__/e2e/${path}${path.endsWith('/') ? '*' : ''}.test.ts`),
  testPathIgnorePatterns: [],
  // One more than usual, as one file mostly waits for Route 53.
  maxWorkers: base.maxWorkers + 1,
  testTimeout: 600_000,
}
