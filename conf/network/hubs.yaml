_target_: planner.oracles.networks.hubs
_partial_: true
size: 20
degree: 1.3
feedback: 0.15
