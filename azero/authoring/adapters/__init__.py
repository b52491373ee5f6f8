"""Games from OpenSpiel and alpha-zero-general, as ordinary `Rules`."""
