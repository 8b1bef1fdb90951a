_target_: planner.oracles.networks.empty
_partial_: true
size: ${panel_or:nodes,15}
