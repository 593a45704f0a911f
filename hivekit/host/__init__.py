"""One episode at a time: everything that waits or stores."""
