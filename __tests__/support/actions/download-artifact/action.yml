name: Download artifacts
description: Stands in for actions/download-artifact. As there, a lone match gets no folder of its own.
inputs:
  name:
    description: One artifact.
  pattern:
    description: A glob of names.
    default: '*'
  path:
    description: Where they go.
    default: .
  merge-multiple:
    description: All into one folder.
    default: 'false'
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.name || inputs.pattern }}
        TARGET: ${{ inputs.path }}
        MERGE: ${{ inputs.merge-multiple }}
      run: |
        shopt -s nullglob
        found=("$ARTIFACTS"/$PATTERN)
        for artifact in "${found[@]}"; do
          if [[ $MERGE == true || ${#found[@]} == 1 ]]; then artifact=$artifact/.; fi
          mkdir -p "$TARGET"
          cp -R "$artifact" "$TARGET"
        done
