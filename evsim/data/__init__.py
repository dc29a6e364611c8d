"""The Data service: buckets, collections, expiry and the change feed."""
