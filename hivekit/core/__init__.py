"""Pure decisions: no I/O, clock or global randomness. Embed these in any host."""
