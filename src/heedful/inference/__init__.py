"""Using a trained model: search, translating lines, scoring and export."""
