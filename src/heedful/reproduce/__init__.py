"""Test the paper's claims: experiments in a `store`, a verdict on each claim, and a report."""
