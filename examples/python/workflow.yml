name: Weekly changes

on:
  schedule: [{ cron: "43 15 * * 1" }]
  workflow_dispatch:
    inputs:
      model:
        description: The first model for this run, in place of the variable MODEL

permissions: { contents: read, actions: read, issues: write }

concurrency: changes

jobs:
  changes:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: 200
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - run: pip install google-genai
      - id: guard
        uses: org/quota-guard@v1
        with:
          command: python changes.py
          expect_files: changes.md
          # With no model left, the plain list of commits goes out instead.
          fallback_command: git log --since=7.days --format='- %s' > changes.md; echo '(not summarised)' >> changes.md
          model: ${{ inputs.model || vars.MODEL }}
          fallback_models: ${{ vars.MODEL_FALLBACK }}
          notify: ${{ secrets.NOTIFY_URL }}
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
      - if: steps.guard.outputs.delivered == 'true'
        run: cat changes.md >> "$GITHUB_STEP_SUMMARY"
