"""The AlphaZero loop. Start reading at `loop.learn`."""
