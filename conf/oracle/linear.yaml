_target_: planner.oracles.simulators.linear_lab
readout: continuous
cells_per_well: ${panel_or:cells_per_well,5}
inhibition: 1.0
off_targets: 0.0
well_sd: 0.0
batch_sd: 0.0
