"""The Eventing service: definitions, lifecycle, delivery, timers and the handler built-ins."""
