def untimed(result):
    """Return an arena's JSON without the one figure that differs from run to run."""
    return result | {"players": [each | {"seconds_a_move": None} for each in result["players"]]}
