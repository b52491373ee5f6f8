"""Rules in batched form, games by name, move names and symmetries."""
