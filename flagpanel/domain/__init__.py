"""Every write is a named function. One that belongs in the history records its event in its transaction."""
