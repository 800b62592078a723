# Releases on the current certificates, then renews in a job of its own. Neither job fails for the other.
#
# Both are off until you set a repository variable (Settings > Secrets and variables > Actions > Variables):
#   CERTGATE_APPLY=true        the infrastructure job applies every root in .github/certgate.yml
#   CERTGATE_RENEW=true        the renewal job renews
#   CERTGATE_ENVIRONMENT=NAME  optional: both run in that environment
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

# GitHub cancels a group's waiting job when another arrives. This group lets one deploy at a time ask for
# `certgate-state`, and the renewal workflow's does the same, so only a newer deploy can displace a deploy.
concurrency:
  group: certgate-deploy-${{ github.ref }}
  cancel-in-progress: false

jobs:
  infrastructure:
    name: Infrastructure
    if: >-
      vars.CERTGATE_APPLY == 'true'
      && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    environment: ${{ vars.CERTGATE_ENVIRONMENT }}
    concurrency:
      group: certgate-state
      cancel-in-progress: false
    permissions:
      contents: read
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
          command: apply
          break-glass: ${{ inputs.break-glass }}

  renewal:
    name: Renewal
    needs: infrastructure
    if: >-
      !cancelled()
      && vars.CERTGATE_RENEW == 'true'
      && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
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
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: latest
          terraform_wrapper: false
      # Log in to your backend and providers here.
      - uses: ./.github/actions/certgate
        with:
          command: renew
