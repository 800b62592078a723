name: certgate
description: Sees Terraform-managed TLS certificates fall due, gates risky plans, and keeps a failed renewal from breaking a release.
branding:
  icon: shield
  color: green

# An input with no default here takes its value from certgate.yml, or else the default that its description names.
inputs:
  command:
    description: '`scan`, `plan`, `apply`, `renew`, `discover` or `report`.'
    default: scan
  working-directory:
    description: 'Root modules, one path or glob a line; `!` excludes. Default: the `roots` of certgate.yml, else `.`.'
  workspace:
    description: 'The workspace, which must exist. Default: those of certgate.yml, else the selected one.'
  environment:
    description: 'One of the `environments` of certgate.yml. Roots that lack it are left out. Default: each of them.'
  var-file:
    description: Variable files, one a line, relative to the root or to the workflow's folder.
  backend-config:
    description: Backend files or `key=value` pairs for `init`, one a line.
  config-file:
    description: 'Default: `.github/certgate.yml`, if it exists.'
  token:
    description: The token for issues, pull requests and comments. Terraform never sees it.
    default: ${{ github.token }}
  tool:
    description: '`terraform`, `tofu`, `terragrunt` or a path. Default: `terragrunt` for a unit, or else the first of the other two that is on the PATH.'
  plan-json:
    description: For `scan` and `plan`. Judge this `show -json` output and run nothing. `scan` also takes a state.
  notify:
    description: '`issue` (default), `pull-request`, or `none`, which also turns off the comment of `plan`.'
  approval:
    description: '`none` (default), or `pull-request`: `renew` then renews only what a merged request names.'
  certificates:
    description: For `renew`. Addresses to renew now, due or not, one a line.
  rehearse:
    description: 'For `scan`. Also judge the future renewal of healthy certificates. Default: `false`.'
  hold:
    description: 'For `apply`. `false` leaves a due certificate and its dependants out, in place of holding it. Default: `true`.'
  lock-timeout:
    description: 'How long `apply` and `renew` wait for the state lock. Default: `5m`.'
  verify-timeout:
    description: 'How long endpoints have to serve a new certificate. Default: `10m`.'
  fail-on:
    description: '`block`, `warn` or `never`: which findings fail the step. It never lets a blocked plan be applied, and an error always fails.'
    default: block
  break-glass:
    description: For `apply` and `renew`. A reason to go on in spite of blocking findings; it is recorded in the report.
  now:
    description: Pins the clock, as `2027-01-31T12:00:00Z`. Refused by `apply` and `renew`.
  dry-run:
    description: Say what would be applied or posted, and do neither.
    default: 'false'
  parallel:
    description: How many roots run side by side.
    default: '4'
  comment-key:
    description: 'Tells apart the comments of steps that have the same inputs. Default: made from the step and its inputs.'
  report-file:
    description: "Where to write the JSON report. Default: a new file in the runner's temporary folder."
  changed-only:
    description: For `discover`. On a pull request or in a merge queue, keep only the roots that the change touches.
    default: 'false'
  max-jobs:
    description: For `discover`. Past this many roots, a job gets several.
    default: '256'
  matrix:
    description: For `report`. The `matrix` output of `discover`, which says what to expect. Leave it out otherwise.
    default: ${{ toJSON(matrix) }}
  reports:
    description: For `report`. The legs' reports, one file, folder or glob a line.

outputs:
  verdict:
    description: '`pass`, `warn`, `block` or `error`.'
  renewal-due:
    description: '`true` or `false`; empty where an error left it unknown.'
  renewal-outcome:
    description: 'From `renew`: `renewed`, `unverified`, `nothing-due`, `awaiting-approval`, `deferred`, `blocked` or `failed`.'
  failure-reason:
    description: Why it failed or was deferred, as one of the words in docs/troubleshooting.md; else empty.
  report-path:
    description: The JSON report.
  issue-number:
    description: The open issue, or the first of several.
  pull-request-number:
    description: The renewal pull request, or the first of several.
  matrix:
    description: From `discover`. JSON for `strategy.matrix`; each leg has `name`, `id`, `working-directory`, `tools` and any `environment`.
  has-roots:
    description: From `discover`. `false` where the matrix is empty, which GitHub refuses to run.

runs:
  using: node24
  main: dist/index.cjs
