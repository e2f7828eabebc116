"""What the rules for recursions, decision processes and learners share: the clauses, steps and schedules."""
