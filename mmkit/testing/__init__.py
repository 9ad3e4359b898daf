"""Contract checks for plugin authors, and starter packages."""

from mmkit.testing.check import CheckResult, check_plugin, run_checks

__all__ = ["CheckResult", "check_plugin", "run_checks"]
