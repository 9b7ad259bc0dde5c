name: quota-guard live check

on:
  workflow_dispatch:
    inputs:
      model:
        description: The Gemini model to ask, in place of the variable MODEL

permissions: { contents: read, actions: read, issues: write }

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      # A name for this run alone, so that no earlier check keeps it quiet.
      CHECK: live check ${{ github.run_id }}.${{ github.run_attempt }}
    steps:
      - id: request
        name: Send one request
        continue-on-error: true
        uses: org/quota-guard@v1
        with:
          name: ${{ env.CHECK }}, request
          command: >-
            curl --silent --show-error --fail-with-body --header "x-goog-api-key: $GEMINI_API_KEY"
            --header "content-type: application/json" --data '{"contents": [{"parts": [{"text": "Say hello."}]}]}'
            "${GOOGLE_GEMINI_BASE_URL:-https://generativelanguage.googleapis.com}/v1beta/models/${QUOTA_GUARD_MODEL:-gemini-flash-latest}:generateContent"
          model: ${{ inputs.model || vars.MODEL }}
          max_wait: 1m
          # A refusal goes to the chat, and leaves no issue behind.
          issue: false
          notify: ${{ secrets.NOTIFY_URL }}
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}

      - id: open
        name: Open an issue
        continue-on-error: true
        uses: org/quota-guard@v1
        with:
          name: ${{ env.CHECK }}
          command: echo "This is a test, and needs nothing from you." >> "$QUOTA_GUARD_NOTICES"
      - name: Close it
        continue-on-error: true
        uses: org/quota-guard@v1
        with:
          name: ${{ env.CHECK }}
          command: "true"

      # With no issue, the step is red unless the chat took the message.
      - id: message
        name: Send one message
        continue-on-error: true
        uses: org/quota-guard@v1
        with:
          name: ${{ env.CHECK }}, message
          command: echo "This is a test, and needs nothing from you." >> "$QUOTA_GUARD_NOTICES"
          notify: ${{ secrets.NOTIFY_URL }}
          issue: false

      - name: Say what worked
        env:
          ANSWERED_BY: ${{ steps.request.outputs.models_used }}
          ISSUE: ${{ steps.open.outputs.issue_url }}
          MESSAGE: ${{ secrets.NOTIFY_URL == '' && 'unset' || steps.message.outcome }}
          TOKEN: ${{ github.token }}
        run: |
          say() { echo "$1: $2" | tee -a "$GITHUB_STEP_SUMMARY"; echo >> "$GITHUB_STEP_SUMMARY"; }
          check() { if "${@:3}"; then say "$1" worked; else say "$1" "FAILED, see the step \"$2\""; failed=1; fi; }
          check Request "Send one request" test -n "$ANSWERED_BY"
          check "Opening an issue" "Open an issue" test -n "$ISSUE"
          if [ -n "$ISSUE" ]; then
            state=$(curl --silent --max-time 30 --header "authorization: Bearer $TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/${ISSUE##*/}" | jq --raw-output .state) || true
            check "Closing it" "Close it" test "$state" = closed
          fi
          if [ "$MESSAGE" = unset ]; then
            say Message "not tried, as the secret NOTIFY_URL is not set"
          else
            check Message "Send one message" test "$MESSAGE" = success
          fi
          exit "${failed:-0}"
