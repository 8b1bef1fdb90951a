# The adaptive strategy, told the true network: the most that planning could gain.
_target_: planner.simulation.ceiling.Ceiling
