"""Contract checks for plugin authors, and starter packages."""

from __future__ import annotations

from mmkit.testing.runner import CheckResult, check_plugin, run_checks

__all__ = ["CheckResult", "check_plugin", "run_checks"]
