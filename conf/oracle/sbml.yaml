_target_: planner.oracles.simulators.sbml_lab
readout: continuous
cells_per_well: ${panel_or:cells_per_well,200}
instrument: null  # bulk for one cell a well, else flow; or mass
total_sd: [0.25, 0.45]
enzyme_sd: 0.15
culture_sd: 0.05
inhibition: [0.8, 0.97]
off_targets: 0.0
well_sd: 0.06
batch_sd: 0.15
