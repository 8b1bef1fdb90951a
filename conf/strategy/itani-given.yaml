# As itani-probed, but I_C is given: the three variables of Figure 4 that can be perturbed.
_target_: planner.design.itani.Itani
wells_per_condition: 1
breakers: ["7", "8", "10"]
