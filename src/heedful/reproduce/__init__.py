"""Test the paper's claims: experiments in a `lab`, a verdict on each claim, and a report."""
