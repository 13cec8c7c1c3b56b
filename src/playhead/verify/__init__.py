"""Reads a target back, and holds it against what a replay sends."""

from playhead.verify.verdict import Fault, NotVerified, Verdict
from playhead.verify.verification import receipt_from, refuse_unreadable, verify

__all__ = ["Fault", "NotVerified", "Verdict", "receipt_from", "refuse_unreadable", "verify"]
