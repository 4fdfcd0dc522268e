"""What a room prefers, from each person's own answers."""
