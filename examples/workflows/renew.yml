# Renews by hand, and each day renews what is due and approved, which retries a renewal that failed.
#
# It is off until you set a repository variable (Settings > Secrets and variables > Actions > Variables):
#   CERTGATE_RENEW=true
#   CERTGATE_ENVIRONMENT=NAME  optional. If it has required reviewers, delete the schedule: a job that waits
#                              for them would hold up every deploy.
name: Certificate renewal

on:
  schedule:
    - cron: '23 6 * * *'
  workflow_dispatch:
    inputs:
      certificate:
        description: An address to renew now, due or not. Empty means whatever is due
        type: string
      root:
        description: The root's folder. Empty means every root
        type: string
      workspace:
        description: The workspace. Empty means each of the root's
        type: string
      environment:
        description: An environment of certgate.yml. Empty means each of the root's
        type: string
      skip-approval:
        description: Renew without a merged renewal pull request
        type: boolean
      dry-run:
        description: Only say what would be done
        type: boolean
      break-glass:
        description: A reason to renew in spite of blocking findings
        type: string

permissions: {}

# One renewal at a time asks for `certgate-state`, so that none displaces a deploy that is waiting for it.
concurrency:
  group: certgate-renew-${{ github.ref }}
  cancel-in-progress: false

jobs:
  renewal:
    name: Renewal
    if: >-
      vars.CERTGATE_RENEW == 'true'
      && (github.event_name == 'schedule'
      || github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
    runs-on: ubuntu-latest
    environment: ${{ vars.CERTGATE_ENVIRONMENT }}
    concurrency:
      group: certgate-state
      cancel-in-progress: false
    permissions:
      contents: read
      issues: write # A failed renewal is noted on the issue, and a finished one closes it.
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.ref }} # The tip: a newer commit may have been deployed while this job waited.
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: latest
          terraform_wrapper: false
      # Log in to your backend and providers here.
      - uses: ./.github/actions/certgate
        with:
          command: renew
          certificates: ${{ inputs.certificate }}
          working-directory: ${{ inputs.root }}
          workspace: ${{ inputs.workspace }}
          environment: ${{ inputs.environment }}
          approval: ${{ inputs.skip-approval && 'none' || '' }}
          dry-run: ${{ inputs.dry-run }}
          break-glass: ${{ inputs.break-glass }}
