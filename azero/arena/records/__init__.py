"""Games in files: CSV, SGF and Othello transcripts."""
