"""What the train.json of every bundle shares: seeded batches, an optimiser and handlers."""
