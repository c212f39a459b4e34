"""The figures of the monitor, the replay viewer and the report."""
