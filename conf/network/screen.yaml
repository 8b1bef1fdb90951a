_target_: planner.oracles.networks.screen
_partial_: true
size: ${panel_or:nodes,200}
degree: 1.5
feedback: 0.02
regulator_share: 0.1
tail: 1.0
