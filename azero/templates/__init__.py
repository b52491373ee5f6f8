"""What `azero new` copies."""
