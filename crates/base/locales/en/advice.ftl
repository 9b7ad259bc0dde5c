## What a provider's error means. $limit and $status are empty, or one of the two asides.

diagnosis-the-model = the model
diagnosis-the-model-as-subject = The model
diagnosis-the-provider-as-subject = The provider
diagnosis-limit-aside = {" "}({ $limit })
diagnosis-status-aside = {" "}(HTTP { $status })
diagnosis-overloaded = { $model } is overloaded or out of reach{ $status }.
diagnosis-rate-limited = Requests to { $model } went over a short-term rate limit{ $limit }.
diagnosis-unnamed-limit = { $provider } refused a request to { $model } as over a limit, without saying which.
diagnosis-tool-quota = A daily quota for a tool of { $model } is spent{ $limit }.
diagnosis-daily-quota = The daily quota of { $model } is spent{ $limit }.
diagnosis-zero-quota = This account has no quota for { $model }: its limit is 0.
diagnosis-model-gone = { $model } is retired, misspelled or not open to this account.
diagnosis-billing = { $provider } wants payment: the credit is used up or a spending cap was reached.
diagnosis-key-refused = { $provider } did not accept the API key{ $status }.
diagnosis-access-denied = { $provider } denied access{ $status }, perhaps because of the API key.
diagnosis-region = { $provider } does not serve the region that the request came from.
diagnosis-bad-parameter = { $model } rejected a setting in the request.
diagnosis-too-large = The request is too large for { $model }{ $limit }.
diagnosis-empty = { $model } replied with no text, tool call or media.
diagnosis-truncated = An answer of { $model } stopped before its end.
diagnosis-malformed = { $model } gave a reply that is not the kind of answer that was asked for.
diagnosis-blocked = A safety filter stopped the prompt or the answer of { $model }.
diagnosis-other = { $provider } refused the request{ $status }, for a reason that the guard does not know.

## A limit, with what it counts.

limit-requests-a-minute = { $count ->
    [one] { $count } request a minute
   *[other] { $count } requests a minute
}
limit-requests-a-day = { $count ->
    [one] { $count } request a day
   *[other] { $count } requests a day
}
limit-tokens-a-minute = { $count ->
    [one] { $count } token a minute
   *[other] { $count } tokens a minute
}
limit-tokens-a-day = { $count ->
    [one] { $count } token a day
   *[other] { $count } tokens a day
}
limit-of-unknown-measure = limit { $count }

## What to do about a provider's error.

advice-change-model-in-command = Change the model in the command itself: its requests do not go through the guard, so fallback_models cannot help it.
advice-add-fallback = To be answered meanwhile, add another model to fallback_models.
advice-check-address = The connection failed. If you set a base URL or a proxy, check its address, and that its server is running.
advice-try-later = Try again in a few minutes: the trouble is not your quota.
advice-send-fewer = Send fewer requests at once, or fewer tokens a minute.
advice-try-in-a-minute = Try again in a minute; if it fails again, the daily quota is probably spent.
advice-see-usage = Look at the usage page of the provider's console to see which limit it was.
advice-need-less = To need less, put several items in one request; to get more, move to a paid tier.
advice-model-in-tier = Replace the model with one that your tier includes, or move to a paid tier.
advice-do-not-wait = Do not wait: a limit of 0 does not reset.
advice-replace-name = Replace the model's name with one from the provider's current list.
advice-name-in-variable = Keep the name in a repository variable and pass it as the model input, so the next change needs no commit.
advice-add-credit = Add credit or raise the spending cap in the provider's console.
advice-other-provider-needs-no-credit = Add a model of another provider to fallback_models, which needs no credit on this account.
advice-new-key = If the key is expired, leaked or suspended, create a new one and update the secret.
advice-other-region = Run the job from a region that the provider serves, and check any proxy on the way.
advice-other-provider = Add a model of another provider to fallback_models.
advice-change-setting = Remove or change the setting that the error names, or use a model that supports it.
advice-send-less = Send less in one request, or ask for fewer output tokens: waiting does not help.
advice-higher-limit = Add a model with a higher limit to fallback_models.
advice-room-after-thinking = Allow more output tokens or less thinking: thinking can use up the whole allowance.
advice-room-for-answer = Allow more output tokens or less thinking, or ask for less in one request.
advice-check-base-url = If the reply is no model's, check the base URL and any proxy. Otherwise simplify the schema or the tools.
advice-find-filtered-input = Find the input that set off the filter, and leave it out or reword the prompt.
advice-on-blocked = The models in fallback_models are asked after a filter only with `on_blocked: next`. Another provider's filter may accept the request.
advice-read-message = Read the provider's message, and correct the request if that is at fault.
advice-tool-quota = The request used the tool { $tool }, which can have a quota and terms of its own. If requests without it are answered, leave it out, or move to a tier that includes it.
advice-status-page = See whether { $title } reports an outage: { $page }
advice-unknown-status-page = See whether the provider's status page reports an outage.
advice-wait = Wait { $length } and try again.
advice-wait-a-minute = Wait a minute and try again.
advice-short-wait-may-be-daily = If it fails again, the daily quota may be spent: { $title } names short waits for that too.
advice-keys-share-project = More keys in one project add nothing: they share its quota.
advice-keys-share-project-or-account = More keys in one project or account add nothing: they share its quota.
advice-check-key-variable = Check that { $variable } reaches the step, and that its project may use the API.
advice-check-key = Check that the API key reaches the step, and that its project may use the API.
advice-reset-in = Wait for the reset, which the error put { $length } away.
advice-reset-pacific = Wait for the reset at midnight Pacific time (07:00 UTC in summer, 08:00 in winter).
advice-reset-utc = Wait for the reset at 00:00 UTC.
advice-refill = Wait for the quota to refill: the error named { $length } for the next request.
advice-reset-unknown = Wait for the quota to reset; the provider's console shows when.

## Requests that the guard did not see, or could not read.

advice-unreached-without-proxy = If it calls a model, remove `intercept: false`, or set the client's base-URL variable. If it calls none, set `gateway: false`.
advice-unreached-command = If it calls a model, name the host in `providers`, and use a client that obeys HTTPS_PROXY and not gRPC. If it calls none, set `gateway: false`.
advice-unreached-job = If a script calls a model, name the host in `providers`, and use a client that obeys HTTPS_PROXY and not gRPC. If a JavaScript action does, set `intercept: true`. If it calls none, set `gateway: false`.
unread-http-2 = gRPC or other HTTP/2 calls to { $host } were passed on unread, with no fallback. To guard the google-generativeai package, call genai.configure(transport="rest"), or move to google-genai
-unread-trust-again = To guard them, let the client trust the file in SSL_CERT_FILE, and give the step a new `id`
unread-certificate-refused = a client refused the guard's certificate for { $host }, so the guard broke one connection. From now on, in later runs too, this step's calls to that host are passed on unread, with no fallback. { -unread-trust-again }
unread-certificate-refused-earlier = calls to { $host } were passed on unread, with no fallback, since a client of this step once refused the guard's certificate. { -unread-trust-again }
unread-unknown-authority = calls to { $host } were passed on unread, with no fallback, since the guard cannot verify that server's certificate. To guard them, name its authority's file in SSL_CERT_FILE, in the step's env
unread-web-socket = a WebSocket to { $host } was passed on as it is, with no fallback
