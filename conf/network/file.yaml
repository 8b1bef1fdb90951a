_target_: planner.oracles.networks.from_file
path: ???
