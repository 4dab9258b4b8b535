"""The safety rules: the gate, the write ledger, and what a reply says of its request."""
