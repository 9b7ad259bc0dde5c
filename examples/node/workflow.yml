name: Translate the README

on:
  schedule: [{ cron: "12 11 * * *" }]
  workflow_dispatch:
    inputs:
      model:
        description: The first model for this run, in place of the variable MODEL

permissions: { contents: read, actions: read, issues: write }

concurrency: translate

jobs:
  translate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: npm install --no-save openai@6
      - id: guard
        uses: org/quota-guard@v1
        with:
          command: node translate.mjs Japanese French German
          expect_files: translations/*.md
          model: ${{ inputs.model || vars.MODEL }}
          # An entry such as gemini:MODEL goes to that provider, with its own key.
          fallback_models: ${{ vars.MODEL_FALLBACK }}
          notify: ${{ secrets.NOTIFY_URL }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
      - if: steps.guard.outputs.delivered == 'true'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: translations
          path: translations
