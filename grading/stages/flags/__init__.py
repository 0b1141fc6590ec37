"""Feature-flag semantics, their known faults, and the diagnosis that tells them apart."""
