import base from './jest.config.js'

export default {
  ...base,
  testMatch: ['<rootDir>/__tests__/e2e/clouds/*.test.ts'],
  testPathIgnorePatterns: [],
  // A file each: they are few and long, and one mostly waits for Route 53.
  maxWorkers: 5,
  testTimeout: 600_000,
}
