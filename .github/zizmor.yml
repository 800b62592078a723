rules:
  unpinned-uses:
    config:
      policies:
        # Actions are named by major version, so that a workflow copied from examples/ keeps getting fixes.
        '*': ref-pin
