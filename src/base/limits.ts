export const LIMITS = {
  /** Just under the longest string that Node can hold. */
  planBytes: 500 * 1024 * 1024,
  nesting: 200,
  /** For certgate.yml and request files. */
  configBytes: 1024 * 1024,
  pkcs12Iterations: 1_000_000,
  /** For the ciphers that only node-forge opens: it is some forty times slower than OpenSSL. */
  legacyPkcs12Iterations: 100_000,
} as const
