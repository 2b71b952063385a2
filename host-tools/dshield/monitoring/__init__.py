"""What a host's monitoring sees of its cards: metrics, and messages for the journal."""
