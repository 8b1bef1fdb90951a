_target_: planner.oracles.networks.figure4
