"""The vocabulary that every layer shares: events, options, times, errors and limits."""
