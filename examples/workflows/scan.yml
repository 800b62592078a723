# Drift detection: a daily refresh-only plan that opens an issue or a pull request when a certificate is due.
# It changes no state and takes no lock.
name: Certificate scan

on:
  schedule:
    - cron: '23 5 * * *' # Not on the hour, when GitHub drops the most scheduled runs.
  workflow_dispatch:

permissions: {}

concurrency:
  group: certgate-scan-${{ github.ref }}
  cancel-in-progress: false

jobs:
  scan:
    name: Scan
    # Another branch must not open or close the default branch's issues.
    if: >-
      github.event_name == 'schedule'
      || github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # The renewal pull request's branch. With `notify: issue`, `read` is enough.
      pull-requests: write # The renewal pull request. With `notify: issue`, delete this line.
      issues: write # The issue.
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: latest
          terraform_wrapper: false
      # Log in to your backend and providers here.
      - uses: ./.github/actions/certgate
        with:
          command: scan
