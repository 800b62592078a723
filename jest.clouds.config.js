import base from './jest.config.js'

export default {
  ...base,
  testMatch: ['<rootDir>/__tests__/e2e/clouds/*.test.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 600_000,
}
