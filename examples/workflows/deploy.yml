# Applies your changes with the current certificates, then renews in a job of its own. Neither job fails for the other.
#
# Both are off until you set a repository variable (Settings > Secrets and variables > Actions > Variables):
#   CERTGATE_APPLY=true        the infrastructure job applies every root in .github/certgate.yml
#   CERTGATE_RENEW=true        the renewal job renews
#   CERTGATE_ENVIRONMENT=NAME  optional: both run in that environment
#   CERTGATE_RENEWAL_ENVIRONMENT=NAME  optional: the renewal runs in this one instead
#   CERTGATE_REVIEWED=true     optional: apply only what the gate showed on the merged pull requests
#
# The apply never waits for a renewal's job, so the two may run at once: the backend must lock its state.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      break-glass:
        description: A reason to apply in spite of blocking findings
        type: string

permissions: {}

jobs:
  infrastructure:
    name: Infrastructure
    if: >-
      vars.CERTGATE_APPLY == 'true'
      && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    environment: ${{ vars.CERTGATE_ENVIRONMENT }}
    # GitHub cancels a group's waiting job when another arrives. The newer one applies both commits.
    concurrency:
      group: certgate-state
      cancel-in-progress: false
    permissions:
      contents: read
      pull-requests: write # To read the reviewed plans, and to note that they are applied.
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.ref }} # The tip: a newer commit may have been deployed since this run began.
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: latest
          terraform_wrapper: false
      # Log in to your backend and providers here.
      - uses: ./.github/actions/certgate
        with:
          command: apply
          lock-timeout: 30m
          require-reviewed-plan: ${{ vars.CERTGATE_REVIEWED == 'true' }}
          plan-key: ${{ secrets.CERTGATE_PLAN_KEY }}
          break-glass: ${{ inputs.break-glass }}

  renewal:
    name: Renewal
    needs: infrastructure
    if: >-
      !cancelled()
      && vars.CERTGATE_RENEW == 'true'
      && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    environment: ${{ vars.CERTGATE_RENEWAL_ENVIRONMENT || vars.CERTGATE_ENVIRONMENT }}
    # Each job of this group renews all that is due and approved, so a newer one may take a waiting one's place.
    concurrency:
      group: certgate-renew
      cancel-in-progress: false
    permissions:
      contents: read
      issues: write # A failed renewal is noted on the issue, and a finished one closes it.
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.ref }} # The tip: a newer commit may have been deployed since this run began.
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: latest
          terraform_wrapper: false
      # Log in to your backend and providers here.
      - uses: ./.github/actions/certgate
        with:
          command: renew
          lock-timeout: 30m
