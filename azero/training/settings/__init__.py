"""The settings of a run. `defaults.resolve` says where each value comes from."""
