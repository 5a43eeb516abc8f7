"""The health report: faults in a corpus that would spoil training."""
