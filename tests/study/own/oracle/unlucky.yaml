_target_: own_parts.unlucky_lab
readout: continuous
cells_per_well: 5
