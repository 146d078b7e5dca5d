"""The Talk view: one transcript of a job, and the box in which a person replies."""
