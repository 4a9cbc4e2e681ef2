"""What the train.json of every bundle shares: batches, stages, an optimiser, checkpoints and progress."""
