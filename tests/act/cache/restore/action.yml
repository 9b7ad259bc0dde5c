name: restore
description: Stands in for actions/cache/restore
inputs:
  path: { description: A folder }
  key: { description: The entry }
  restore-keys: { description: A prefix of earlier entries }
  lookup-only: { description: Download nothing }
runs:
  using: node20
  main: ../main.mjs
