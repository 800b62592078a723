// Most runs meet no PKCS#12 file, and loading node-forge takes longer than judging a small plan.
/* global exports, require */
// eslint-disable-next-line @typescript-eslint/no-require-imports -- an `import` cannot be both lazy and synchronous
exports.loadForge = () => require('node-forge')
