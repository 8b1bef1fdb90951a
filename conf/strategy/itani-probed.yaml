# The paper's own experiment: as many samples in every condition, and I_C found by probing.
_target_: planner.design.itani.Itani
wells_per_condition: 1
