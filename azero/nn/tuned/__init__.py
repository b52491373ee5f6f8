"""The tuned path: a float32 program is recorded once as kernel calls, and then replayed."""
