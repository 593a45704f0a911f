"""Running arms over rooms: comparing, sweeping, tuning, recording and deciding."""
