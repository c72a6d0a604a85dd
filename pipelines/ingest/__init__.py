"""From a listing and the ledger, what to read, keep, replace and remove."""
