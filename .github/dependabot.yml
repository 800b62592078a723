version: 2
updates:
  - package-ecosystem: npm
    directory: /
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
    groups:
      npm:
        update-types: [minor, patch]
    ignore:
      # typescript-eslint sets the newest TypeScript that can be used.
      - dependency-name: typescript
        update-types: [version-update:semver-major, version-update:semver-minor]
      # The types follow the oldest supported Node.js.
      - dependency-name: '@types/node'
        update-types: [version-update:semver-major]
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
