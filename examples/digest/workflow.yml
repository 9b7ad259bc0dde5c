# In the repository's settings, under Pages, choose GitHub Actions as the source.
name: News digest

on:
  schedule: [{ cron: "26 21 * * *" }]
  workflow_dispatch:
    inputs:
      model:
        description: The first model for this run, in place of the variable MODEL

permissions: {}

concurrency: digest

jobs:
  digest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: { contents: write, actions: read, issues: write, pages: write, id-token: write }
    environment: github-pages
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          # The newest archive, also in a rerun, and the right to push to it.
          ref: ${{ github.ref }}
          persist-credentials: true
      - uses: org/quota-guard@v1
        with:
          digest: digest.yml
          model: ${{ inputs.model || vars.MODEL }}
          fallback_models: ${{ vars.MODEL_FALLBACK }}
          notify: ${{ secrets.NOTIFY_URL }}
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          NEWS_WEBHOOK: ${{ secrets.NEWS_WEBHOOK }}
      - name: Keep the archive
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          # GitHub's .gitignore for Python lists /site.
          git add --force site
          git diff --cached --quiet || git commit --message "Add an edition"
          git pull --rebase
          git push
      - uses: actions/upload-pages-artifact@7b1f4a764d45c48632c6b24a0339c27f5614fb0b # v4.0.0
        with:
          path: site
          # A rerun may not upload under the same name.
          name: site-${{ github.run_attempt }}
      - uses: actions/deploy-pages@d6db90164ac5ed86f2b6aed7e0febac5b3c0c03e # v4.0.5
        with:
          artifact_name: site-${{ github.run_attempt }}
