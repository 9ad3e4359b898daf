"""From snapshots to a forecast. `pipeline.py` shows the steps in order."""
