name: Upload an artifact
description: Stands in for actions/upload-artifact, for one file or folder. As there, a name can be used only once.
inputs:
  name:
    description: The artifact.
    default: artifact
  path:
    description: A file or a folder.
    required: true
  if-no-files-found:
    description: '`error` fails the step.'
    default: warn
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        IF_NONE: ${{ inputs.if-no-files-found }}
      run: |
        if [[ -z $SOURCE || $NAME == *[/\\:\"\<\>\|*?]* ]]; then exit 1; fi
        if [[ ! -e $SOURCE ]]; then [[ $IF_NONE != error ]]; exit; fi
        mkdir "$ARTIFACTS/$NAME"
        if [[ -d $SOURCE ]]; then SOURCE=$SOURCE/.; fi
        cp -R "$SOURCE" "$ARTIFACTS/$NAME"
