_target_: planner.oracles.simulators.kinetic_lab
readout: continuous
cells_per_well: ${panel_or:cells_per_well,1000}
curve: hill
tails: null
inhibition: [0.75, 0.95]
off_targets: 0.0
well_sd: 0.06
batch_sd: 0.15
