rules:
  unpinned-uses:
    config:
      policies:
        # Actions are named by major version, so that a workflow copied from examples/ keeps getting fixes.
        '*': ref-pin
  secrets-outside-env:
    # These get `plan-key`, or from `init` the token of HCP Terraform. They run unattended, and the gate on any branch.
    ignore: [certgate-scan.yml, certgate-plan.yml, plan.yml, many-roots.yml]
