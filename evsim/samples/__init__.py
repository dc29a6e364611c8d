"""Sample data: generated, or read from Couchbase's sample format."""

from evsim.samples.cards import card_transactions
from evsim.samples.loading import load_sample

__all__ = ["card_transactions", "load_sample"]
