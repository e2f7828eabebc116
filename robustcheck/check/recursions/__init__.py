"""The rules for recursions, decision processes and the asynchronous learner."""
