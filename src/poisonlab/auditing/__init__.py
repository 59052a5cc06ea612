"""Finds how little corruption of a log would change a learner's next choice.

An audit has four stages: `reading` yields a log's rows, `arm_statistics` reduces them to per-arm
statistics, `auditor` solves for each target, and `editing` applies an edit to the rows.
"""

from poisonlab.auditing.api import audit, audit_all
from poisonlab.auditing.result import Audit
from poisonlab.io.readers import LogFile

__all__ = ["Audit", "LogFile", "audit", "audit_all"]
