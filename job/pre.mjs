// When a later action's `pre` fails, the runner runs this action's `post` only if it has a `pre` too.
