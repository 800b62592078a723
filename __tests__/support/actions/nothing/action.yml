name: Nothing
description: Stands in for an action that installs a tool which is already on the PATH.
runs:
  using: composite
  steps:
    - run: 'true'
      shell: bash
