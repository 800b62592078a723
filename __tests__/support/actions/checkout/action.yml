name: Check out
description: Stands in for actions/checkout. As there, naming a ref gets its tip in place of the run's own commit.
inputs:
  ref:
    description: A branch.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
      run: |
        git clone --quiet "$CHECKOUT" .
        if [[ -n $REF ]]; then
          git fetch --quiet "$(git -C "$CHECKOUT" remote get-url origin)" "$REF"
          git checkout --quiet FETCH_HEAD
        fi
