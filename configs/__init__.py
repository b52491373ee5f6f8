"""Presets: one commented TOML file each."""
