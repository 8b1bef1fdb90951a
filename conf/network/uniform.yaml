_target_: planner.oracles.networks.uniform
_partial_: true
size: ${panel_or:nodes,20}
degree: 1.3
feedback: 0.15
