"""Events, job state, routing and the brief. Nothing here does I/O."""
