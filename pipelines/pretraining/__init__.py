"""The pretraining job: its steps on an engine, and its folder."""
