"""What every package needs: compile flags, seeds, settings, limits, atomic files and tables."""
