"""V8: an isolate, the channel into it, and the watchdog that stops it."""
