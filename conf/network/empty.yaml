_target_: planner.oracles.networks.empty
_partial_: true
size: 15
