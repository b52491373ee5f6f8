"""The measurements behind `scripts/bench NAME`.

A benchmark is a module with `add_arguments(parser)` and `run(options)`, and an entry in
`__main__.py`. Its docstring is its help.
"""
