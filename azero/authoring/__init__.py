"""What the author of a game needs: loading by name, adapters, the check, and pictures."""
